"""Nesting specific key points under general ones."""

from collections.abc import Sequence

import numpy as np

from kpa_spark.matching.local import GroupMatcher
from kpa_spark.schema import KeyPoint


def nest(makes: np.ndarray) -> list[int | None]:
    """Each key point's parent. `makes[i, j]` is the probability that point i makes point j.

    A parent claims a link to itself and to all above it. So the points are placed one by one, the
    most general first, each where its likely links most outweigh its unlikely ones, if anywhere.
    """
    parents: list[int | None] = [None] * len(makes)
    # At [i, j], whether j is point i or above it. The row of a point not yet placed is empty.
    lineages = np.zeros(makes.shape)
    for at in np.argsort(makes.sum(axis=1) - makes.sum(axis=0), kind="stable"):
        if (gains := lineages @ (2 * makes[at] - 1)).max() > 0:
            parents[at], lineages[at] = int(gains.argmax()), lineages[gains.argmax()]
        lineages[at, at] = 1
    return parents


def link_chances(wordings: Sequence[str], matcher: GroupMatcher) -> np.ndarray:
    """The encoder's for every pair. Where the cross-encoder has read one, the mean of the two."""
    cheap, read = matcher.chances(wordings, wordings), matcher.among(wordings)
    return np.where(read > 0, (cheap + read) / 2, cheap)


def nested(points: list[KeyPoint], matcher: GroupMatcher) -> list[KeyPoint]:
    """With their parents. Where the user has nested any key point, theirs stay as they are."""
    wordings, by_user = [p.key_point for p in points], any(p.parent_id for p in points)
    chances = link_chances(wordings, matcher)
    # Short wordings look alike, so a point makes another no more surely than its examples do.
    if examples := [text for point in points for text in point.texts[1:]]:
        ends = np.cumsum([len(point.texts) - 1 for point in points])
        for row, own in zip(
            chances, np.split(matcher.chances(examples, wordings), ends), strict=False
        ):
            np.minimum(row, own.mean(axis=0) if len(own) else 1, out=row)
    parents = nest(chances)
    return [
        point
        if parent is None or (by_user and point.source_arg_id is None)
        else point._replace(parent_id=points[parent].key_point_id)
        for point, parent in zip(points, parents, strict=True)
    ]
