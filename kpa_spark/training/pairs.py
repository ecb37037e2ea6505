"""Labelled pairs as the matchers learn from them.

A table of pairs has a row for every argument and key point of a topic and stance, with the columns
`topic, stance, arg_id, text, key_point_id, key_point, label`. An undecided pair's label is NaN.
"""

import hashlib

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from kpa_spark.errors import InputError
from kpa_spark.models.blend import Blend, rivals
from kpa_spark.models.encoder import Encoder
from kpa_spark.text.tokens import overlap, stems

# Annotators disagreed on an undecided pair, so it is worth part of a match.
UNDECIDED = 0.35
_TOPICS_PER_HELD_OUT = 6


def hold_out(pairs: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Pairs to train on, and those of a sixth of the topics to calibrate on."""
    topics = sorted(set(pairs["topic"]), key=lambda topic: hashlib.sha256(topic.encode()).digest())
    if len(topics) < 2:
        raise InputError(
            "Training needs labels on at least two topics, since scores are calibrated on a topic "
            "that the model has not seen. Add another topic."
        )
    ordered = pairs.sort_values(["topic", "stance", "arg_id", "key_point_id"], ignore_index=True)
    held = ordered["topic"].isin(topics[: max(1, len(topics) // _TOPICS_PER_HELD_OUT)])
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


def among_top(pairs: pd.DataFrame, blend: Blend, count: int) -> pd.Series:
    """Whether each pair is one of its argument's best `count`."""
    scores = pd.Series(blend.logit(pairs), index=pairs.index)
    return scores.groupby(pairs["arg_id"]).rank(ascending=False, method="first") <= count


def fit_blend(pairs: pd.DataFrame, signals: list[str]) -> Blend:
    """Logistic regression. Overlap is dropped where it comes out against a match, as noise."""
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
