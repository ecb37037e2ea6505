"""Check an LLM's wordings and merges against the sample, and take those that pass."""

from collections.abc import Mapping, Sequence

import numpy as np

from kpa_spark.matching.local import GroupMatcher
from kpa_spark.schema import QUOTED, WRITTEN, KeyPoint
from kpa_spark.selection.choose import as_key_point, makers, merged
from kpa_spark.selection.clusters import Sample
from kpa_spark.selection.llm.questions import Proposal
from kpa_spark.selection.naming import Candidate, Namer


def revise(
    points: Sequence[KeyPoint],
    proposals: Mapping[str, Proposal],
    sample: Sample,
    matcher: GroupMatcher,
    namer: Namer,
) -> dict[KeyPoint, Proposal]:
    """The key points that remain, each with what was proposed for it. Given ones stay as they are.

    `proposals` has one for each id. Whatever they say, only the sample's sentences are counted.
    """
    given = [point for point in points if not point.source_arg_id]
    generated = [point for point in points if point.source_arg_id]
    clusters = _members(generated, sample, matcher)
    offers = []
    for point, members in zip(generated, clusters, strict=True):
        source, wording = (
            int(sample.central_first(members)[0]),
            proposals[point.key_point_id].wording,
        )
        # The wording that stands gets no bonus, whichever kind it is.
        own = [Candidate(point.key_point, QUOTED, source)]
        offers.append([*own, Candidate(wording, WRITTEN, source)] if wording else own)
    rankings = namer.ranked(offers, clusters, sample, matcher)

    def most_make(wording: str, members: np.ndarray) -> bool:
        return 2 * len(makers(Candidate(wording, WRITTEN, -1), members, sample, matcher)) > len(
            members
        )

    wordings = {point.key_point_id: point.key_point for point in given}
    named: dict[Candidate, np.ndarray] = {}
    before: dict[str, KeyPoint] = {}
    for point, members, own, ranked in zip(generated, clusters, offers, rankings, strict=True):
        repeated = wordings.get(proposals[point.key_point_id].repeats or "")
        if repeated and most_make(repeated, members):
            named |= {n: np.union1d(m, members) for n, m in named.items() if n.wording == repeated}
            continue
        name = own[0]._replace(kind=point.wording)
        if ranked and ranked[0].kind == WRITTEN and most_make(ranked[0].wording, members):
            name = ranked[0]
        named[name], wordings[point.key_point_id] = members, name.wording
        before.setdefault(name.wording, point)
    revised = {point: proposals[point.key_point_id] for point in given}
    for name, members in merged(named, given, sample, matcher).items():
        old = before[name.wording]
        point = as_key_point(old.topic, old.stance, name, members, sample)
        if name.wording == old.key_point:
            point = old._replace(examples=point.examples)
        revised[point] = proposals[old.key_point_id]
    return revised


def _members(points: Sequence[KeyPoint], sample: Sample, matcher: GroupMatcher) -> list[np.ndarray]:
    """The rows that the encoder matches to each generated key point, and those of its examples."""
    matches, sentences = (
        matcher.matches(sample.sentences, points),
        np.array(sample.sentences, object),
    )
    return [
        np.flatnonzero(column | np.isin(sentences, point.texts[1:]))
        for point, column in zip(points, matches.T, strict=True)
    ]
