"""Labelled pairs as the matchers learn from them.

A table of pairs has the columns `topic, stance, arg_id, text, key_point_id, key_point, label`. An
undecided pair's label is NaN.
"""

import hashlib
import logging

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from kpa_spark.errors import InputError
from kpa_spark.models.blend import Blend, rivals
from kpa_spark.models.device import Device
from kpa_spark.models.encoder import Encoder
from kpa_spark.models.folder import ModelFolder
from kpa_spark.models.matcher import prompt
from kpa_spark.text.tokens import overlap, stems

log = logging.getLogger(__name__)

# Annotators disagreed on an undecided pair, so it is worth part of a match.
UNDECIDED = 0.35
_PARTS = 6
# A blend that is fitted on fewer matches or non-matches is noise.
_LEAST_OF_EACH = 5
# With fewer pairs, an earlier blend is only shifted and scaled.
_ENOUGH_FOR_WEIGHTS = 1000


def in_held_out_sixth(values: pd.Series) -> pd.Series:
    """Whether each value is among a sixth of the distinct ones, which their text alone chooses."""
    units = sorted(set(values), key=lambda text: hashlib.sha256(text.encode()).digest())
    return values.isin(units[: max(1, len(units) // _PARTS)])


def hold_out(pairs: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Pairs to train on, and those of a sixth of the topics to calibrate on."""
    unit = "topic" if pairs["topic"].nunique() > 1 else "text"
    if unit == "text":
        log.warning(
            "The labels are on one topic, so scores are calibrated on a sixth of its arguments. "
            "On other topics they will be too sure."
        )
    ordered = pairs.sort_values(["topic", "stance", "arg_id", "key_point_id"], ignore_index=True)
    held = in_held_out_sixth(ordered[unit])
    for part, name in ((ordered[~held], "train"), (ordered[held], "calibrate")):
        matches, others = (part["label"] > 0.5).sum(), (part["label"] <= 0.5).sum()
        if min(matches, others) < _LEAST_OF_EACH:
            raise InputError(
                f"Only {matches} matches and {others} non-matches are there to {name} on, once a "
                f"sixth of the {unit}s is held out. Label more: it takes {_LEAST_OF_EACH} of each."
            )
    return ordered[~held], ordered[held]


def with_cheap_signals(pairs: pd.DataFrame, encoder: Encoder) -> pd.DataFrame:
    """Add `cosine`, `rival` and `overlap`."""
    parts = []
    for (topic, stance), rows in pairs.groupby(["topic", "stance"]):
        row, texts = pd.factorize(rows["text"])
        column, points = pd.factorize(rows["key_point"])
        vectors = encoder.embed_within(str(topic), [*texts, *points])
        cosines = vectors[: len(texts)] @ vectors[len(texts) :].T
        rival = rivals(cosines, bool(stance))
        parts.append(rows.assign(cosine=cosines[row, column], rival=rival[row, column]))
    shared = map(overlap, pairs["text"].map(stems), pairs["key_point"].map(stems))
    return pd.concat(parts).loc[pairs.index].assign(overlap=list(shared))


def with_run_signals(pairs: pd.DataFrame, folder: ModelFolder, device: Device) -> pd.DataFrame:
    """The cheap signals as a run gets them, whose encoder depends on whether there are sides."""
    return pd.concat(
        with_cheap_signals(rows, Encoder.loader(folder, bool(sided))(folder, device))
        for sided, rows in pairs.groupby(pairs["stance"] != "")
    )


def prompts(pairs: pd.DataFrame, with_topic: bool) -> list[str]:
    """The second text of each pair, as a cross-encoder reads it."""
    sided = (pairs["stance"] != "") & with_topic
    return list(map(prompt, pairs["key_point"], pairs["topic"], sided))


def among_top(pairs: pd.DataFrame, blend: Blend, count: int) -> pd.Series:
    """Whether each pair is one of its argument's best `count`."""
    scores = pd.Series(blend.logit(pairs), index=pairs.index)
    return scores.groupby(pairs["arg_id"]).rank(ascending=False, method="first") <= count


def fit_blend(pairs: pd.DataFrame, signals: list[str], earlier: Blend | None = None) -> Blend:
    """Logistic regression. Overlap is dropped where it comes out against a match, as noise."""
    if earlier and len(pairs) < _ENOUGH_FOR_WEIGHTS:
        shift = fit_blend(pairs.assign(earlier=earlier.logit(pairs)), ["earlier"])
        scale = shift.weights["earlier"]
        weights = {name: round(scale * weight, 4) for name, weight in earlier.weights.items()}
        return Blend(round(shift.bias + scale * earlier.bias, 4), weights)
    target = pairs["label"].fillna(UNDECIDED).to_numpy()
    # Each row counts once as a match and once as none, weighted, which fits a soft target.
    fitted = LogisticRegression(C=10).fit(
        np.tile(pairs[signals].to_numpy(), (2, 1)),
        np.repeat([1, 0], len(pairs)),
        sample_weight=np.concatenate([target, 1 - target]),
    )
    weights = {name: round(float(w), 4) for name, w in zip(signals, fitted.coef_[0], strict=True)}
    if weights.get("overlap", 0) < 0:
        return fit_blend(pairs, [name for name in signals if name != "overlap"])
    return Blend(round(float(fitted.intercept_[0]), 4), weights)
