"""Key points from a sample of sentences: cluster those that make a point, name, and merge."""

from collections.abc import Sequence

import numpy as np

from kpa_spark.config import Selection
from kpa_spark.matching.local import GroupMatcher
from kpa_spark.models.roles import POINT
from kpa_spark.schema import QUOTED, KeyPoint, generated_id
from kpa_spark.selection.clusters import Granularity, Sample, cluster, examples_of
from kpa_spark.selection.naming import Candidate, Namer

# More would not be a summary. --max-points lifts it.
MOST_POINTS = 150
# The cross-encoder reads so many members of a cluster. If it rejects half, the rest go too.
_CHECKED = 8
# The least part of those who make a point that must also make the one which replaces it.
_KEPT_IN_A_MERGE = 0.5
# A point is new from so many writers. Where few of them are fresh, it takes several times that.
_LEAST_NEW, _FRESH_SHARE, _SLOW_GROWTH = 3, 0.25, 3


def least_points(settings: Selection) -> int:
    """A group gets so many key points, if it has them, even where few writers make them."""
    return settings.min_points or min(3, settings.max_points or 3)


def select(
    sample: Sample,
    given: Sequence[KeyPoint],
    settings: Selection,
    matcher: GroupMatcher,
    namer: Namer,
    fresh: np.ndarray | None = None,
) -> list[tuple[Candidate, np.ndarray]]:
    """The points that the sample makes beyond the `given` ones, that of most writers first.

    Each is a wording and the rows that make it. In a run that goes on from another, only
    `fresh` sentences bring about a new point.
    """
    granularity = Granularity(**matcher.fitted.granularities[settings.granularity])
    least = least_points(settings) - len(given)
    room = max(0, (settings.max_points or max(MOST_POINTS, least)) - len(given))
    rows = np.flatnonzero(matcher.fitted.roles.of(sample.vectors) == POINT)
    sample = sample.part(rows)
    unmatched = np.flatnonzero(~matcher.matched(sample.sentences, given))
    clusters = cluster(sample, unmatched, granularity, 2 * (settings.min_points or 0))
    if fresh is not None:
        least, clusters = 0, [own for own in clusters if _is_news(own, sample, fresh[rows])]

    def worthwhile(
        clusters: list[np.ndarray], odds: list[float], least: int, most: int
    ) -> list[int]:
        """The supported ones, and the largest others up to `least`.

        A cluster without a fit name seldom makes one point, so it counts only by its name's `odds`.
        """
        both = list(zip(clusters, odds, strict=True))
        weak = [not granularity.supports(members, sample, own) for members, own in both]
        sizes = [own * sample.writers(members) for members, own in both]
        order = sorted(range(len(weak)), key=lambda at: (weak[at], -sizes[at]))
        return order[: min(max(weak.count(False), least), most)]

    # Twice as many are named, in case that some offer no wording or say the same.
    clusters = [
        clusters[at] for at in worthwhile(clusters, [1] * len(clusters), 2 * least, 2 * room)
    ]
    named = _named(clusters, sample, matcher, namer)
    # Those who deny a cluster's point, or say something else of its subject, may share another.
    left = np.setdiff1d(np.hstack([rows[:0], *clusters]), np.hstack([rows[:0], *named.values()]))
    others = [
        own for own in cluster(sample, left, granularity) if granularity.supports(own, sample)
    ]
    named |= _named(others if fresh is None else [], sample, matcher, namer)
    found = list(merged(named, given, sample, matcher).items())
    clusters, odds = [members for _, members in found], [name.odds for name, _ in found]
    kept = (found[at] for at in worthwhile(clusters, odds, least, room))
    return [(name._replace(source=rows[name.source]), rows[members]) for name, members in kept]


def as_key_point(
    topic: str, stance: str, name: Candidate, members: np.ndarray, sample: Sample
) -> KeyPoint:
    examples = "\n".join(sample.sentences[row] for row in examples_of(members, sample))
    point = KeyPoint(topic, stance, generated_id(topic, stance, name.wording), name.wording)
    source = str(sample.arg_ids[name.source])
    return point._replace(source_arg_id=source, examples=examples, wording=name.kind)


def makers(
    name: Candidate, members: np.ndarray, sample: Sample, matcher: GroupMatcher
) -> np.ndarray:
    """The members that make the candidate's point, by the encoder and then the cross-encoder."""
    source = np.array([name.source] if name.kind == QUOTED else [], dtype=int)
    makes = matcher.matched(sample.part(members).sentences, [KeyPoint("", "", "", name.wording)])
    others = sample.central_first(np.setdiff1d(members[makes], source))
    read, unread = others[:_CHECKED], others[_CHECKED:]
    confirmed = read[matcher.confirms(sample.part(read).sentences, name.wording)]
    trusted = unread if 2 * len(confirmed) > len(read) else unread[:0]
    return np.concatenate([source, confirmed, trusted])


def _named(
    clusters: list[np.ndarray], sample: Sample, matcher: GroupMatcher, namer: Namer
) -> dict[Candidate, np.ndarray]:
    """Each cluster's name, with those of its members that make the name's point."""
    named = {}
    for name, members in zip(namer.names(clusters, sample, matcher), clusters, strict=True):
        if name and len(own := makers(name, members, sample, matcher)):
            named[name if name.source in own else name._replace(source=int(own[0]))] = own
    return named


def _is_news(members: np.ndarray, sample: Sample, fresh: np.ndarray) -> bool:
    bar = _LEAST_NEW * (1 if fresh[members].mean() >= _FRESH_SHARE else _SLOW_GROWTH)
    return fresh[members].sum() >= 2 and sample.writers(members) >= bar


def merged(
    named: dict[Candidate, np.ndarray],
    given: Sequence[KeyPoint],
    sample: Sample,
    matcher: GroupMatcher,
) -> dict[Candidate, np.ndarray]:
    """Of two wordings that each make the other's point, the later gives the earlier its members.

    Short wordings look alike, as "Taxes are too high" and "Fares are too high". So those members
    must make the earlier's point too, unless it is given.
    """
    if not named:
        return {}
    same = matcher.same([point.key_point for point in given] + [name.wording for name in named])

    def make(members: np.ndarray, own: Candidate, other: Candidate) -> bool:
        chances = matcher.chances(sample.part(members).sentences, [own.wording, other.wording])
        return bool(chances[:, 1].sum() >= _KEPT_IN_A_MERGE * chances[:, 0].sum())

    kept: dict[int, Candidate] = {}
    joined = {}
    for at, (name, members) in enumerate(named.items(), len(given)):
        alike = (other for other in [*range(len(given)), *kept] if same[at, other])
        earlier = next((n for n in alike if n not in kept or make(members, name, kept[n])), None)
        if earlier is None:
            kept[at], joined[name] = name, members
        elif earlier in kept:
            joined[kept[earlier]] = np.concatenate([joined[kept[earlier]], members])
    return joined
