"""Train a cross-encoder to match arguments to key points."""

import logging
import shutil
from dataclasses import asdict

import numpy as np
import pandas as pd

from kpa_spark.models.blend import Blend
from kpa_spark.models.encoder import Encoder
from kpa_spark.models.folder import ModelFolder, open_model
from kpa_spark.training.cross_encoder import Example, fit
from kpa_spark.training.loop import Training
from kpa_spark.training.pairs import (
    UNDECIDED,
    among_top,
    fit_blend,
    hold_out,
    prompts,
    with_run_signals,
)
from kpa_spark.training.recipe import Recipe

log = logging.getLogger(__name__)

# Most non-matches are unrelated to their key point, not at odds with it.
_MATCH_AS_ENTAILMENT = {"entailment": 0.5, "neutral": -0.4, "contradiction": -0.1}
_CALIBRATED_TOP = 3
# Much input has no topic, so a model that reads one also learns to do without.
_WITHOUT_TOPIC = 0.25
# They keep the model's own ranking, and accept a pair where its output says that it matches.
_OWN_OUTPUT = {"regression": Blend(-2, {"logit": 4}), "cross-entropy": Blend(0, {"logit": 1})}


def train_matcher(
    pairs: pd.DataFrame, lessons: pd.DataFrame, encoder_folder: ModelFolder, training: Training
) -> None:
    recipe = training.recipe
    if recipe.calibrate or recipe.closest:
        pairs = with_run_signals(pairs, encoder_folder, training.device)
    taught, held_out = hold_out(pairs) if recipe.calibrate else (pairs, pairs[:0])
    pruning = encoder_folder.blend("pruning")
    foils = []
    if recipe.foils:
        foils = _foils(taught, Encoder.load(encoder_folder, training.device), recipe)
    extra = pd.concat([*foils, lessons], ignore_index=True)
    examples = examples_of(taught, pruning, recipe) + _as_examples(extra, recipe)
    log.info(f"{len(examples):,} examples, and {len(held_out):,} pairs held out")
    scorer = fit(examples, training, _MATCH_AS_ENTAILMENT)

    blend = _OWN_OUTPUT[recipe.loss]
    if recipe.calibrate:
        log.info("calibrate")
        kept = held_out[among_top(held_out, pruning, _CALIBRATED_TOP)]
        with training.precision():
            kept = kept.assign(
                logit=scorer.score(list(kept["text"]), prompts(kept, recipe.with_topic))
            )
        earlier = open_model(recipe.start, recipe.kind).blend() if recipe.start else None
        blend = fit_blend(kept, ["cosine", "rival", "overlap", "logit"], earlier)
    # The blend only holds for the encoder that it was fitted with, so that one travels along.
    if not encoder_folder.shipped:
        shutil.copytree(encoder_folder.path, training.out / "encoder", dirs_exist_ok=True)
    training.finish(scorer.model, blend=asdict(blend), calibrated_on=sorted(set(held_out["topic"])))


def examples_of(pairs: pd.DataFrame, pruning: Blend, recipe: Recipe) -> list[Example]:
    if recipe.closest:
        pairs = pairs[among_top(pairs, pruning, recipe.closest) | (pairs["label"] == 1)]
    if recipe.undecided == "skip":
        pairs = pairs.dropna(subset="label")
    pairs = pd.concat([pairs, *[pairs[pairs["label"] == 1]] * (recipe.match_copies - 1)])
    return _as_examples(pairs, recipe)


def _as_examples(pairs: pd.DataFrame, recipe: Recipe) -> list[Example]:
    hidden = np.random.default_rng(recipe.seed).random(len(pairs)) < _WITHOUT_TOPIC
    points = prompts(pairs.assign(topic=pairs["topic"].mask(hidden, "")), recipe.with_topic)
    return list(zip(pairs["text"], points, pairs["label"].fillna(UNDECIDED), strict=True))


def _foils(pairs: pd.DataFrame, encoder: Encoder, recipe: Recipe) -> list[pd.DataFrame]:
    """Non-matches that the labels lack: the closest key point of the other side or another topic.

    Within one topic and stance, subject and polarity never decide a match, so a model would learn
    to ignore both. Comments without sides need them: "taxes are too high" is not "rents are too
    high", nor "taxes are too low".
    """
    points = pairs.drop_duplicates(["topic", "stance", "key_point"])
    point_vectors = encoder.embed_within(list(points["topic"]), list(points["key_point"]))
    foils = []
    for (topic, stance), rows in pairs.groupby(["topic", "stance"]):
        same_topic, foreign = points["topic"] == topic, ~points["key_point"].isin(rows["key_point"])
        for salt, allowed in enumerate([same_topic & foreign, ~same_topic & foreign]):
            drawn = rows["text"].drop_duplicates()
            texts = list(drawn.sample(frac=recipe.foils, random_state=recipe.seed + salt))
            if texts and stance and allowed.any():
                cosines = encoder.embed_within(str(topic), texts) @ point_vectors[allowed].T
                wrong = points["key_point"][allowed].iloc[np.argmax(cosines, axis=1)]
                table = pd.DataFrame({"text": texts, "key_point": list(wrong), "label": 0.0})
                foils.append(table.assign(topic=topic, stance=stance))
    return foils
