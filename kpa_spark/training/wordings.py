"""Fit how wordings are chosen and themes are formed, by comparing with held-out groups' coders."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from kpa_spark.evaluation.themes import b_cubed
from kpa_spark.matching.local import GroupMatcher
from kpa_spark.matching.matcher import Matcher
from kpa_spark.models.encoder import Encoder
from kpa_spark.models.writer import Writer
from kpa_spark.prepare.text.tokens import stems
from kpa_spark.schema import GROUP, KeyPoint
from kpa_spark.selection.naming import Namer
from kpa_spark.selection.themes import Themer
from kpa_spark.training.granularity import coded_groups

_NOISE = 0.01
_COSINES, _MIXES = np.arange(6, 21) / 40, (0.0, 0.25, 0.5, 0.75)
# Coders give most points of a shorter list a theme of their own, which teaches nothing.
_LEAST_POINTS = 10
# An LLM's heading must fit its key points better than this part of the coders' do.
_LOOSE_HEADINGS = 0.2


def fit_namer(
    held_out: pd.DataFrame, namers: Sequence[Namer], fitted: Matcher, encoder: Encoder
) -> Namer:
    """That which gives the sentences of a coded key point the name most like the coders'.

    Of those that do as well as the best, it is the last.
    """
    totals, namer = np.zeros(len(namers)), namers[len(namers) // 2]
    for group in coded_groups(held_out, encoder):
        matcher = GroupMatcher(group.topic, True, fitted, encoder, None)
        made = np.flatnonzero(group.makes.sum(axis=0) > 2)
        clusters = [np.flatnonzero(group.makes[:, at]) for at in made]
        offers = namer.quoted(clusters, group.sample, matcher)
        for found, coded in zip(
            offers, group.points[["key_point", "reworded"]].values[made], strict=True
        ):
            if found:
                names = (max(found, key=each.merit).wording for each in namers)
                totals += [_likeness(name, list(coded), matcher) for name in names]
    return namers[np.flatnonzero(totals >= totals.max() - _NOISE * abs(totals.max()))[-1]]


def _likeness(name: str, wordings: list[str], matcher: GroupMatcher) -> float:
    """In meaning and in words. The words count against a name that is right but rambles."""
    own = stems(name)
    shared = max(
        2 * len(own & other) / max(1, len(own) + len(other)) for other in map(stems, wordings)
    )
    return float((matcher.vectors(wordings) @ matcher.vectors([name])[0]).max()) + shared


def fit_themes(
    held_out: pd.DataFrame, fitted: Matcher, encoder: Encoder, writer: Writer | None = None
) -> dict[str, float]:
    """`themes`, for `model.json`. Without coded themes, they stay as `fitted` has them."""
    tried, closeness = [], []
    for matcher, wordings, themes in _themed_groups(held_out, fitted, encoder):
        closeness += list((matcher.vectors(wordings) * matcher.vectors(themes)).sum(axis=1))
        points = [KeyPoint("", "", "", wording) for wording in wordings]
        if len(points) >= _LEAST_POINTS:
            written = writer.headings(matcher.topic, wordings) if writer else None
            for cosine, mix in product(_COSINES, _MIXES):
                themer = Themer(cosine, mix, 0, written and partial(_given, written))
                found = [p.theme for p in themer.themed(points, [None] * len(points), matcher)]
                tried.append((cosine, mix, len(set(found)), len(points) * b_cubed(found, themes)))
    if not tried:
        return fitted.themes
    totals = (
        pd.DataFrame(tried, columns=["cosine", "mix", "themes", "f1"])
        .groupby(["cosine", "mix"])
        .sum()
    )
    # Of the settings that are as good as the best, that with the fewest themes.
    cosine, mix = totals["themes"][totals["f1"] >= (1 - _NOISE) * totals["f1"].max()].idxmin()
    least = round(float(np.quantile(closeness, _LOOSE_HEADINGS)), 4)
    return {"cosine": float(cosine), "mix": float(mix), "least": least}


def _given(written: Any, wordings: list[str]) -> Any:
    """The writer is asked once, for all the settings that are tried."""
    return written


def _themed_groups(
    pairs: pd.DataFrame, fitted: Matcher, encoder: Encoder
) -> Iterator[tuple[GroupMatcher, list[str], list[str]]]:
    points = pairs[pairs["theme"].ne("")].drop_duplicates([*GROUP, "key_point"])
    for (topic, _), own in points.groupby(GROUP):
        matcher = GroupMatcher(str(topic), True, fitted, encoder, None)
        yield matcher, list(own["key_point"]), list(own["theme"])
