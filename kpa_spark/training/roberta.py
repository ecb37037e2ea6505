"""Fine-tune RoBERTa to match arguments to key points."""

import shutil
from dataclasses import asdict
from pathlib import Path

import pandas as pd
import torch
from transformers import AutoModelForSequenceClassification

from kpa_spark.models.cross_encoder import ONE_LOGIT
from kpa_spark.models.device import Device
from kpa_spark.models.encoder import Encoder
from kpa_spark.models.folder import ModelFolder, write_spec
from kpa_spark.models.network import load_base
from kpa_spark.training.cross_encoder import fit_adapter
from kpa_spark.training.loop import NO_DROPOUT, save_changes
from kpa_spark.training.pairs import among_top, fit_blend, hold_out, with_cheap_signals
from kpa_spark.training.recipe import Recipe

# RoBERTa only ever sees the pairs that survive pruning, so it learns from those.
_TOP_KEY_POINTS = 3
# The share of arguments that also get a key point from the other side, or from another topic.
_FOIL_SHARE = 0.2


def train_roberta(
    pairs: pd.DataFrame, encoder_folder: ModelFolder, out: Path, recipe: Recipe, device: Device
) -> None:
    encoder = Encoder.load(encoder_folder, device)
    training, held_out = hold_out(with_cheap_signals(pairs, encoder))
    pruning = encoder_folder.blend("pruning")
    hard = among_top(training, pruning, _TOP_KEY_POINTS) | (training["label"] == 1)
    labelled = training[hard].dropna(subset="label")[["text", "key_point", "label"]]
    examples = [*labelled.itertuples(index=False), *_foils(training, encoder, recipe.seed)]

    torch.manual_seed(recipe.seed)
    model, tokenizer = load_base(
        recipe.base, AutoModelForSequenceClassification, **ONE_LOGIT, **NO_DROPOUT
    )
    scorer = fit_adapter(model, tokenizer, examples, recipe, device)
    save_changes(model, out)

    kept = held_out[among_top(held_out, pruning, _TOP_KEY_POINTS)]
    kept = kept.assign(logit=scorer.score(list(kept["text"]), list(kept["key_point"])))
    # The blend only holds for the encoder that it was fitted with, so that one travels along.
    if not encoder_folder.shipped:
        shutil.copytree(encoder_folder.path, out / "encoder", dirs_exist_ok=True)
    write_spec(
        out,
        {
            "kind": "cross-encoder",
            **asdict(recipe),
            "blend": asdict(fit_blend(kept, ["cosine", "rival", "overlap", "logit"])),
            "calibrated_on": sorted(set(held_out["topic"])),
        },
    )


def _foils(pairs: pd.DataFrame, encoder: Encoder, seed: int) -> list[tuple[str, str, float]]:
    """Non-matches that the labels lack: the closest key point of the other side or another topic.

    Within one topic and stance, subject and polarity never decide a match, so a model would learn
    to ignore both. Comments without sides need them: "taxes are too high" is not "rents are too
    high", nor "taxes are too low".
    """
    points = pairs.drop_duplicates("key_point_id").sort_values("topic", kind="stable")
    point_vectors = torch.cat(
        [
            torch.from_numpy(encoder.embed_within(str(topic), list(rows["key_point"])))
            for topic, rows in points.groupby("topic")
        ]
    )
    foils = []
    for (topic, stance), rows in pairs.drop_duplicates("arg_id").groupby(["topic", "stance"]):
        same_topic = points["topic"] == topic
        for salt, allowed in enumerate([same_topic & (points["stance"] != stance), ~same_topic]):
            texts = list(rows["text"].sample(frac=_FOIL_SHARE, random_state=seed + salt))
            if texts and allowed.any():
                vectors = torch.from_numpy(encoder.embed_within(str(topic), texts))
                nearest = (vectors @ point_vectors[allowed.to_numpy()].T).argmax(dim=1)
                wrong = points["key_point"][allowed].iloc[nearest.numpy()]
                foils += [(text, point, 0.0) for text, point in zip(texts, wrong, strict=True)]
    return foils
