"""Ideas for the matcher, measured on the four training topics that no shipped model learns from.

python benchmarks/ideas.py DATA/argkp2021 training|signals|pruning|encoders
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from scipy.special import expit

from kpa_spark.config import POLICIES
from kpa_spark.evaluation.counts import count_figures, with_scores
from kpa_spark.evaluation.matching import mean_average_precision
from kpa_spark.io.labels import read_labelled_pairs
from kpa_spark.models.cross_encoder import CrossEncoder
from kpa_spark.models.device import choose_device
from kpa_spark.models.encoder import Encoder
from kpa_spark.models.folder import ModelFolder, open_model
from kpa_spark.models.matcher import open_matcher
from kpa_spark.session import spark_session
from kpa_spark.training.checkpoint import Checkpoint
from kpa_spark.training.cross_encoder import fit
from kpa_spark.training.loop import Training
from kpa_spark.training.matcher import examples_of
from kpa_spark.training.pairs import among_top, fit_blend, hold_out, prompts, with_cheap_signals
from kpa_spark.training.recipe import Recipe

Scored = Iterator[tuple[str, pd.DataFrame]]
_MATCHER, _DEVICE = open_matcher("roberta"), choose_device()
_SHIPPED = "logit cosine rival"
# An eighth of RoBERTa's size, so that each way of training takes a minute.
_STAND_IN = Recipe(
    base="cross-encoder/ms-marco-MiniLM-L6-v2", learning_rate=1e-3, batch_size=32, closest=2
)


def main() -> None:
    parts = {"training": training, "signals": signals, "pruning": pruning, "encoders": encoders}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the folder of ArgKP-2021")
    parser.add_argument("parts", nargs="+", choices=parts)
    arguments = parser.parse_args()
    with spark_session() as spark:
        pairs = read_labelled_pairs(spark, arguments.data, "train")
    taught, held_out = hold_out(pairs)
    held_out = with_cheap_signals(held_out, Encoder.load(_MATCHER.encoder, _DEVICE))
    for part in arguments.parts:
        for name, scored in parts[part](taught, held_out):
            predictions = {
                str(arg_id): dict(zip(rows["key_point_id"], rows["score"], strict=True))
                for arg_id, rows in scored.groupby("arg_id")
            }
            figures = mean_average_precision(held_out, predictions)
            counts = count_figures(with_scores(held_out, predictions), POLICIES["normal"])
            precision = f"{figures['strict']:.3f} / {figures['relaxed']:.3f}"
            print(f"{name:48}{precision}   share error {counts['share_error']:.1f}", flush=True)


def training(taught: pd.DataFrame, held_out: pd.DataFrame) -> Scored:
    taught = with_cheap_signals(taught, Encoder.load(_MATCHER.encoder, _DEVICE))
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
        yield name, kept.assign(score=expit(logits))


def signals(_: pd.DataFrame, held_out: pd.DataFrame) -> Scored:
    kept = _read_by_roberta(held_out, 2)
    kept["rival_logit"] = kept.groupby("arg_id")["logit"].transform("sum") - kept["logit"]
    # Under this name the overlap stays in the blend even where its weight is negative.
    kept["shared_stems"] = kept["overlap"]
    for names in (
        "logit",
        "logit shared_stems",
        "logit cosine",
        _SHIPPED,
        f"{_SHIPPED} shared_stems",
        f"{_SHIPPED} rival_logit",
    ):
        yield names, _blended(kept, names)


def pruning(_: pd.DataFrame, held_out: pd.DataFrame) -> Scored:
    kept = _read_by_roberta(held_out, 3)
    for top in (1, 2, 3):
        yield f"top {top}", _blended(kept[among_top(kept, _MATCHER.pruning, top)], _SHIPPED)


def encoders(_: pd.DataFrame, held_out: pd.DataFrame) -> Scored:
    """Each untuned encoder alone, and as a further signal beside the shipped models."""
    kept = _read_by_roberta(held_out, 2)
    yield "the shipped encoder", _blended(held_out, "cosine rival")
    for name in ("all-MiniLM-L6-v2", "all-MiniLM-L12-v2", "all-mpnet-base-v2"):
        untuned = ModelFolder("", False, "encoder", f"sentence-transformers/{name}", "")
        other = with_cheap_signals(held_out, Encoder.load_untuned(untuned, _DEVICE))
        yield name, _blended(other, "cosine rival")
        both = kept.assign(other=other["cosine"], other_rival=other["rival"])
        yield f"{name} beside the shipped models", _blended(both, f"{_SHIPPED} other other_rival")


def _read_by_roberta(pairs: pd.DataFrame, top: int) -> pd.DataFrame:
    kept = pairs[among_top(pairs, _MATCHER.pruning, top)]
    scorer = CrossEncoder.load(open_model("roberta", "cross-encoder"), _DEVICE)
    return kept.assign(logit=scorer.score(list(kept["text"]), prompts(kept, _MATCHER.reads_topic)))


def _blended(pairs: pd.DataFrame, names: str) -> pd.DataFrame:
    """Each topic is scored by a blend that was fitted on the other three."""
    return pd.concat(
        rows.assign(score=fit_blend(pairs.drop(rows.index), names.split()).probability(rows))
        for _, rows in pairs.groupby("topic")
    )


if __name__ == "__main__":
    main()
