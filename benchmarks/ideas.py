"""Ideas for the matcher, measured on the four training topics that no shipped model learns from.

python benchmarks/ideas.py DATA/argkp2021 training|signals|encoders
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from kpa_spark.cli.session import spark_session
from kpa_spark.evaluation.matching import mean_average_precision
from kpa_spark.io.labels import read_labelled_pairs
from kpa_spark.models.cross_encoder import CrossEncoder
from kpa_spark.models.device import choose_device
from kpa_spark.models.encoder import Encoder
from kpa_spark.models.folder import ModelFolder, open_model
from kpa_spark.models.matcher import open_matcher
from kpa_spark.training.checkpoint import Checkpoint
from kpa_spark.training.cross_encoder import fit
from kpa_spark.training.loop import Training
from kpa_spark.training.matcher import examples_of
from kpa_spark.training.pairs import among_top, fit_blend, hold_out, with_cheap_signals
from kpa_spark.training.recipe import Recipe

Scored = Iterator[tuple[str, pd.DataFrame]]
_MATCHER, _DEVICE = open_matcher("roberta"), choose_device()
# An eighth of RoBERTa's size, so that each way of training takes a minute.
_STAND_IN = Recipe(
    base="cross-encoder/ms-marco-MiniLM-L6-v2", learning_rate=1e-3, batch_size=32, closest=2
)


def main() -> None:
    parts = {"training": training, "signals": signals, "encoders": encoders}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the folder of ArgKP-2021")
    parser.add_argument("parts", nargs="+", choices=parts)
    arguments = parser.parse_args()
    with spark_session() as spark:
        pairs = read_labelled_pairs(spark, arguments.data, "train")
    taught, held_out = hold_out(with_cheap_signals(pairs, Encoder.load(_MATCHER.encoder, _DEVICE)))
    for part in arguments.parts:
        for name, scored in parts[part](taught, held_out):
            predictions = {
                str(arg_id): dict(zip(rows["key_point_id"], rows["score"], strict=True))
                for arg_id, rows in scored.groupby("arg_id")
            }
            figures = mean_average_precision(held_out, predictions)
            print(f"{name:48}{figures['strict']:.3f} / {figures['relaxed']:.3f}", flush=True)


def training(taught: pd.DataFrame, held_out: pd.DataFrame) -> Scored:
    kept = held_out[among_top(held_out, _MATCHER.pruning, 2)]
    for name, changes, with_topic in (
        ("undecided pairs skipped", {"undecided": "skip"}, False),
        ("undecided pairs as soft labels", {}, False),
        ("soft labels, matches oversampled twice", {"match_copies": 2}, False),
        ("soft labels, the topic as extra input", {}, True),
    ):
        recipe = _STAND_IN.model_copy(update=changes)
        lesson, exam = (
            rows.assign(key_point=rows["topic"] + ": " + rows["key_point"]) if with_topic else rows
            for rows in (taught, kept)
        )
        with tempfile.TemporaryDirectory() as folder:
            run = Training(recipe, _DEVICE, Checkpoint(Path(folder), name))
            scorer = fit(examples_of(lesson, _MATCHER.pruning, recipe), run)
        with run.precision():
            logits = scorer.score(list(exam["text"]), list(exam["key_point"]))
        yield name, kept.assign(score=logits)


def signals(_: pd.DataFrame, held_out: pd.DataFrame) -> Scored:
    """Each topic is scored by a blend that was fitted on the other three."""
    kept = held_out[among_top(held_out, _MATCHER.pruning, 2)]
    scorer = CrossEncoder.load(open_model("roberta", "cross-encoder"), _DEVICE)
    kept = kept.assign(logit=scorer.score(list(kept["text"]), list(kept["key_point"])))
    kept["rival_logit"] = kept.groupby("arg_id")["logit"].transform("sum") - kept["logit"]
    # Under this name the overlap stays in the blend even where its weight is negative.
    kept["shared_stems"] = kept["overlap"]
    for names in (
        "logit",
        "logit shared_stems",
        "logit cosine",
        "logit cosine rival",
        "logit cosine rival shared_stems",
        "logit cosine rival rival_logit",
    ):
        scored = [
            rows.assign(score=fit_blend(kept.drop(rows.index), names.split()).logit(rows))
            for _, rows in kept.groupby("topic")
        ]
        yield names, pd.concat(scored)


def encoders(_: pd.DataFrame, held_out: pd.DataFrame) -> Scored:
    yield "the shipped encoder's cosine", held_out.assign(score=held_out["cosine"])
    for name in ("all-MiniLM-L6-v2", "all-MiniLM-L12-v2", "all-mpnet-base-v2"):
        untuned = ModelFolder("", False, "encoder", f"sentence-transformers/{name}", "")
        scored = with_cheap_signals(held_out, Encoder.load_untuned(untuned, _DEVICE))
        yield f"{name}, untuned", scored.assign(score=scored["cosine"])


if __name__ == "__main__":
    main()
