"""Train a cross-encoder to match sentences to key points."""

import logging
import shutil
from dataclasses import asdict

import numpy as np
import pandas as pd

from kpa_spark.config import EVEN
from kpa_spark.matching.blend import Blend
from kpa_spark.matching.matcher import Matcher, encoder_matcher, stored_blend
from kpa_spark.models.folder import ModelFolder, open_model
from kpa_spark.training import augment
from kpa_spark.training.calibration import calibrate_cross_encoder, to_calibrate_on
from kpa_spark.training.cross_encoder import Example, fit
from kpa_spark.training.loop import Training
from kpa_spark.training.pairs import (
    UNDECIDED,
    among_top,
    hold_out,
    off_held_out_topics,
    prompts,
    with_signals,
)
from kpa_spark.training.recipe import Recipe

log = logging.getLogger(__name__)

# Most non-matches are unrelated to their key point, not at odds with it.
_MATCH_AS_ENTAILMENT = {"entailment": 0.5, "neutral": -0.4, "contradiction": -0.1}
# Much input has no topic, so a model that reads one also learns to do without.
_WITHOUT_TOPIC = 0.25
# They keep the model's own ranking, and accept a pair where its output says that it matches.
_OWN_OUTPUT = {"regression": Blend(-2, {"logit": 4}), "cross-entropy": Blend(0, {"logit": 1})}


def train_matcher(
    pairs: pd.DataFrame, teacher_pairs: pd.DataFrame, encoder: ModelFolder, training: Training
) -> None:
    recipe, matcher = training.recipe, encoder_matcher(encoder)
    taught, held_out = hold_out(pairs) if recipe.calibrate else (pairs, pairs[:0])
    teacher_pairs = off_held_out_topics(teacher_pairs, taught, held_out)
    examples = _as_examples(pd.concat([_chosen(taught, matcher, training), teacher_pairs]), recipe)
    log.info(f"{len(examples):,} examples, and {len(held_out):,} pairs held out")
    scorer = fit(examples, training, _MATCH_AS_ENTAILMENT)

    fitted = {"blend": asdict(_OWN_OUTPUT[recipe.loss]), "threshold": EVEN, "calibrated_on": []}
    if recipe.calibrate:
        log.info("calibrate")
        held_out = to_calibrate_on(held_out, matcher, training.device)
        read = held_out[held_out["kept"]]
        with training.precision():
            logits = scorer.score(list(read["text"]), prompts(read, recipe.with_topic))
        earlier = stored_blend(open_model(recipe.start, recipe.kind)) if recipe.start else None
        held_out = held_out.assign(logit=pd.Series(logits, read.index))
        fitted = calibrate_cross_encoder(held_out, matcher, recipe.pairs_read, earlier)
    # The blend only holds for the encoder that it was fitted with, so that one travels along.
    if not (encoder.shipped and encoder.fitted):
        shutil.copytree(encoder.path, training.out / "encoder", dirs_exist_ok=True)
    training.finish(scorer.model, **fitted)


def _chosen(pairs: pd.DataFrame, matcher: Matcher, training: Training) -> pd.DataFrame:
    """The pairs to learn from: all matches, and the non-matches that are hard to tell from them."""
    recipe = training.recipe
    negatives = augment.other_side(pairs, recipe.foils, recipe.seed)
    made = [augment.negations(pairs, recipe.seed), augment.opposites(recipe.seed)] * recipe.augment
    if recipe.closest or recipe.most_pairs or len(negatives):
        both = pd.concat(
            [pairs.assign(other_side=False), negatives.assign(other_side=True)], ignore_index=True
        )
        both = with_signals(both, matcher, training.device)
        negatives, pairs = both[both["other_side"]], both[~both["other_side"]]
        negatives = negatives[among_top(negatives, matcher.pruning, 1)]
    if recipe.closest:
        pairs = pairs[among_top(pairs, matcher.pruning, recipe.closest) | (pairs["label"] == 1)]
    if recipe.undecided == "skip":
        pairs = pairs.dropna(subset="label")
    copies = [pairs[pairs["label"] == 1]] * (recipe.match_copies - 1)
    chosen = pd.concat([pairs, *copies, negatives, *made], ignore_index=True)
    if not 0 < recipe.most_pairs < len(chosen):
        return chosen
    # A non-match that pruning would drop teaches little.
    hardness = np.nan_to_num(matcher.pruning.probability(chosen) / matcher.prune_below, nan=1)
    worth = np.where(chosen["label"] == 0, hardness.clip(1e-3, 1), 1)
    keys = np.random.default_rng(recipe.seed).exponential(size=len(chosen)) / worth
    return chosen.iloc[np.argsort(keys)[: recipe.most_pairs]]


def _as_examples(pairs: pd.DataFrame, recipe: Recipe) -> list[Example]:
    hidden, reworded = np.random.default_rng(recipe.seed).random((2, len(pairs)))
    in_other_words = (reworded < 0.5) & (pairs["reworded"] != pairs["text"])
    shown = pairs.assign(
        topic=np.where(hidden < _WITHOUT_TOPIC, "", pairs["topic"]),
        key_point=np.where(in_other_words, pairs["reworded"], pairs["key_point"]),
    )
    labels = pairs["label"].fillna(UNDECIDED)
    return list(zip(pairs["text"], prompts(shown, recipe.with_topic), labels, strict=True))
