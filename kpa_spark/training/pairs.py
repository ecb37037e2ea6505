"""Labelled pairs as the matchers learn from them.

A table of pairs has the columns `topic, stance, arg_id, text, key_point_id, key_point, label`, and
`source, reworded, role` as `read_training_pairs` gives them. An undecided pair's label is NaN.
"""

import hashlib
import logging
from collections.abc import Callable

import numpy as np
import pandas as pd

from kpa_spark.errors import InputError
from kpa_spark.matching.blend import Blend
from kpa_spark.matching.matcher import Matcher, prompt
from kpa_spark.matching.signals import Texts, word_signals
from kpa_spark.models.encoder import Encoder
from kpa_spark.models.roles import Roles
from kpa_spark.models.runtime.device import Device
from kpa_spark.schema import GROUP

log = logging.getLogger(__name__)

# As `Matcher.runner_up`.
RunnerUp = Callable[[np.ndarray, bool], np.ndarray]

# Annotators disagreed on an undecided pair, so it is worth part of a match.
UNDECIDED = 0.35
_PARTS = 6
# A blend that is fitted on fewer matches or non-matches is noise.
_LEAST_OF_EACH = 5


def in_held_out_sixth(values: pd.Series) -> pd.Series:
    """Whether each value is among a sixth of the distinct ones, which their text alone chooses."""
    units = sorted(set(values), key=lambda text: hashlib.sha256(text.encode()).digest())
    return values.isin(units[: max(1, round(len(units) / _PARTS))])


def hold_out(pairs: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Pairs to train on, and those of a sixth of the topics to calibrate on."""
    pairs = pairs.assign(source=pairs.get("source", 0))
    ordered = pairs.sort_values(["topic", "stance", "arg_id", "key_point_id"], ignore_index=True)
    has_topics = ordered.groupby("source")["topic"].transform("nunique") > 1
    if not has_topics.all():
        log.warning(
            "A set of labels is on one topic, so scores are calibrated on a sixth of its texts. "
            "On other topics they will be too sure."
        )
    units = ordered["topic"].where(has_topics, ordered["text"])
    # Each data set gives its part. A topic that two of them have is held out of both.
    held = units.isin(units[units.groupby(ordered["source"]).transform(in_held_out_sixth)])
    unit = "topic" if has_topics.all() else "text"
    for part, name in ((ordered[~held], "train"), (ordered[held], "calibrate")):
        matches, others = (part["label"] > 0.5).sum(), (part["label"] <= 0.5).sum()
        if min(matches, others) < _LEAST_OF_EACH:
            raise InputError(
                f"Only {matches} matches and {others} non-matches are there to {name} on, once a "
                f"sixth of the {unit}s is held out. Label more: it takes {_LEAST_OF_EACH} of each."
            )
    return ordered[~held], ordered[held]


def off_held_out_topics(
    teacher_pairs: pd.DataFrame, taught: pd.DataFrame, held_out: pd.DataFrame
) -> pd.DataFrame:
    """Without those on a held-out topic. Having seen its texts, a model would seem too sure."""
    unseen = teacher_pairs["topic"].isin(set(held_out["topic"]) - set(taught["topic"]))
    if unseen.any():
        log.info(f"{unseen.sum():,} lessons are left out, since their topics are held out")
    return teacher_pairs[~unseen]


def with_signals(pairs: pd.DataFrame, matcher: Matcher, device: Device) -> pd.DataFrame:
    """With the signals that a run of this matcher gets."""
    parts = (
        encoder_signals(
            rows,
            Encoder.loader(matcher.encoder, bool(sided))(matcher.encoder, device),
            matcher.roles,
        )
        for sided, rows in pairs.groupby(pairs["stance"] != "")
    )
    return with_runner_up(pd.concat(parts), matcher.runner_up)


def encoder_signals(pairs: pd.DataFrame, encoder: Encoder, roles: Roles) -> pd.DataFrame:
    """Add `cosine`, `overlap`, `denial`, and each text's `found_role` and chance of a `point`."""
    parts = []
    for (topic, _), rows in pairs.groupby(GROUP):
        row, texts = pd.factorize(rows["text"])
        column, points = pd.factorize(rows["key_point"])
        own, theirs = np.split(encoder.embed_within(str(topic), [*texts, *points]), [len(texts)])
        grids = word_signals(Texts.of(list(texts)), Texts.of(list(points)))
        grids["cosine"] = own @ theirs.T
        rows = rows.assign(**{name: grid[row, column] for name, grid in grids.items()})
        parts.append(rows.assign(found_role=roles.of(own)[row], point=roles.point(own)[row, 0]))
    return pd.concat(parts)


def with_runner_up(pairs: pd.DataFrame, runner_up: RunnerUp) -> pd.DataFrame:
    """Add `runner_up`, from each text's cosines with the key points that it is paired with."""
    parts = []
    for (_, stance), rows in pairs.groupby(GROUP):
        row, column = (pd.factorize(rows[name])[0] for name in ("text", "key_point"))
        cosines = np.zeros((row.max() + 1, column.max() + 1))
        cosines[row, column] = rows["cosine"]
        parts.append(rows.assign(runner_up=runner_up(cosines, bool(stance))[row, column]))
    return pd.concat(parts)


def prompts(pairs: pd.DataFrame, with_topic: bool) -> list[str]:
    """The second text of each pair, as a cross-encoder reads it."""
    points = list(pairs["key_point"])
    return list(map(prompt, points, pairs["topic"])) if with_topic else points


def among_top(pairs: pd.DataFrame, blend: Blend, count: int) -> pd.Series:
    """Whether each pair is one of its sentence's best `count`."""
    scores = pd.Series(np.asarray(blend.logit(pairs)), index=pairs.index)
    places = scores.groupby([pairs["arg_id"], pairs["text"]]).rank(ascending=False, method="first")
    return places <= count
