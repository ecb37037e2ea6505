"""Drop the generated key points that too few in the sample would be counted under.

Key points compete for sentences, so dropping one changes the others' scores. Doing that here, on
the sample, is what lets a run match its corpus once.
"""

from collections.abc import Sequence

import numpy as np

from kpa_spark.config import Settings
from kpa_spark.matching.cascade import Pairs
from kpa_spark.matching.local import GroupMatcher
from kpa_spark.schema import KeyPoint
from kpa_spark.selection.choose import least_points
from kpa_spark.selection.clusters import Sample

_ENOUGH_WRITERS = 2
# The cross-encoder reads at most so many of a key point's doubtful pairs, the likeliest first.
_MOST_READ = 6


def settle(
    points: Sequence[KeyPoint], sample: Sample, matcher: GroupMatcher, settings: Settings
) -> list[KeyPoint]:
    """The given key points, and those that two writers match. A short list makes do with one."""
    points, least = list(points), settings.matching.least_score
    while any(point.source_arg_id for point in points) and not matcher.fitted.baseline:
        pairs = matcher.pairs(sample.sentences, points, settings.matching)
        writers = [
            _writers(pairs, at, sample, matcher, least) if point.source_arg_id else 2
            for at, point in enumerate(points)
        ]
        lacking = least_points(settings.selection) - sum(n >= _ENOUGH_WRITERS for n in writers)
        single = [at for at, count in enumerate(writers) if count == 1]
        spared = single if settings.selection.min_count else single[: max(0, lacking)]
        kept = [p for at, p in enumerate(points) if writers[at] >= _ENOUGH_WRITERS or at in spared]
        if len(kept) == len(points):
            break
        points = kept
    return points


def _writers(pairs: Pairs, point: int, sample: Sample, matcher: GroupMatcher, least: float) -> int:
    """How many match the key point, counted only until they are enough."""
    own, doubtful = pairs["column"] == point, pairs["doubtful"]
    rows, unread = pairs["row"][own & ~doubtful & (pairs["score"] >= least)], own & doubtful
    for at in np.flatnonzero(unread)[np.argsort(-pairs["score"][unread])][:_MOST_READ]:
        if sample.writers(rows) < _ENOUGH_WRITERS and matcher.scores(pairs, [at]) >= least:
            rows = np.append(rows, pairs["row"][at])
    return sample.writers(rows)
