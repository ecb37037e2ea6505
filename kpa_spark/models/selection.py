"""Key points from a sample of sentences: cluster, name, then keep the names that add something."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from kpa_spark.config import Selection
from kpa_spark.models.judge import Judge
from kpa_spark.models.naming import Name, Sample, name_clusters
from kpa_spark.text.tokens import overlaps
from kpa_spark.text.wording import core_stems

if TYPE_CHECKING:
    from kpa_spark.models.cross_encoder import CrossEncoder


@dataclass(frozen=True)
class Grain:
    # Clusters join while the mean cosine between their sentences is above this.
    cosine: float
    # A point needs this share of the sentences to itself.
    support: float
    # A point goes if more than this share of its sentences also match a larger point.
    shared: float
    # In these two rules, a sentence matches a point from this probability by the encoder.
    match: float
    most_points: int


# One side of a debate has a handful of points. An open question has dozens, on many subjects.
SIDED = {
    "coarse": Grain(0.3, 0.05, 0.3, 0.5, 5),
    "normal": Grain(0.4, 0.02, 0.35, 0.45, 10),
    "fine": Grain(0.52, 0.01, 0.8, 0.5, 20),
}
OPEN = {
    "coarse": Grain(0.33, 0.008, 0.4, 0.5, 20),
    "normal": Grain(0.45, 0.001, 0.85, 0.5, 150),
    "fine": Grain(0.6, 0.001, 0.95, 0.6, 300),
}
_SAME, _SAME_IF_ALIKE, _LOPSIDED = 0.7, 0.4, 0.3
# What is left unmatched is clustered again, at a cosine that is this much higher.
_TIGHTER = 0.07
_MOST_FLAWS = 1.2
# A point is new from so many sentences. Where few of them are fresh, it takes several times that.
_LEAST_NEW, _FRESH_SHARE, _SLOW_GROWTH = 3, 0.25, 3


def least_points(settings: Selection) -> int:
    return settings.min_points or min(3, settings.max_points or 3)


def select(
    sample: Sample,
    seeds: Sequence[str],
    settings: Selection,
    judge: Judge,
    quality: "CrossEncoder",
) -> list[tuple[Name, float]]:
    """The seeds and then the points found, each with the weight of the sentences that it gets."""
    grain = (SIDED if judge.sided else OPEN)[settings.granularity]
    least = least_points(settings)
    most = settings.max_points or max(grain.most_points, least)
    needed = max(1.5, grain.support * sample.weights.sum())

    everything = np.arange(len(sample.sentences))
    clusters = _clusters(sample, everything, grain.cosine, 2 * (settings.min_points or 0))
    large = sum(sample.weights[members].sum() >= max(2, needed / 2) for members in clusters)
    found = name_clusters(clusters[: max(min(large, 2 * most), 3 * least)], sample, judge, quality)
    sound = [name for name in found if name.flaws <= _MOST_FLAWS]
    names = [*map(Name, seeds), *(sound if len(sound) >= 2 * least else found)]
    if not names:
        return []
    names = _without_repeats(names, judge)
    scores = _match_scores(names, sample, grain, judge)
    kept = _worthwhile(names, scores, sample.weights, needed, grain.shared, range(least, most))
    names, scores = [names[at] for at in kept], scores[:, kept]
    if not judge.sided and len(names) < most:
        names = _with_missing(names, sample, grain.cosine, needed, judge, quality)[:most]
        scores = _match_scores(names, sample, grain, judge)
    own, _ = _support(scores, sample.weights)
    return list(zip(names, own, strict=True))


def extend(
    sample: Sample,
    fresh: np.ndarray,
    earlier: Sequence[str],
    settings: Selection,
    judge: Judge,
    quality: "CrossEncoder",
) -> list[tuple[Name, float]]:
    """As `select`, for an earlier run's points. Only `fresh` sentences bring about a new one."""
    grain = (SIDED if judge.sided else OPEN)[settings.granularity]
    needed = max(_LEAST_NEW, grain.support * sample.weights.sum())
    names = list(map(Name, earlier))
    scores = _match_scores(names, sample, grain, judge)

    def is_news(members: np.ndarray) -> bool:
        bar = needed if fresh[members].mean() >= _FRESH_SHARE else _SLOW_GROWTH * needed
        return fresh[members].sum() >= 2 and sample.weights[members].sum() >= bar

    clusters = _clusters(sample, np.flatnonzero(~scores.any(axis=1)), grain.cosine, 0)
    news = [members for members in clusters if len(members) and is_news(members)]
    found = name_clusters(news[: grain.most_points], sample, judge, quality)
    if sound := [name for name in found if name.flaws <= _MOST_FLAWS]:
        names = _without_repeats(names + sound, judge)
        scores = _match_scores(names, sample, grain, judge)
        size = range(len(earlier), settings.max_points or len(names))
        kept = _worthwhile(names, scores, sample.weights, needed - 1, grain.shared, size)
        names, scores = [names[at] for at in kept], scores[:, kept]
    return list(zip(names, _support(scores, sample.weights)[0], strict=True))


def _match_scores(names: list[Name], sample: Sample, grain: Grain, judge: Judge) -> np.ndarray:
    """The encoder's probability for each sentence and name, or 0 where that is no match."""
    scores = judge.cheaply(sample.sentences, sample.vectors, [name.wording for name in names])
    return np.where(scores >= grain.match, scores, 0)


def _with_missing(
    names: list[Name],
    sample: Sample,
    cosine: float,
    needed: float,
    judge: Judge,
    quality: "CrossEncoder",
) -> list[Name]:
    """A cluster of answers is often a subject with several points, and its name makes but one."""
    wordings = [name.wording for name in names]
    left = np.flatnonzero(~judge.matched(sample.sentences, sample.vectors, wordings))
    clusters = _clusters(sample, left, cosine + _TIGHTER, 0)
    large = [members for members in clusters if sample.weights[members].sum() >= max(2, needed)]
    found = name_clusters(large, sample, judge, quality)
    return _without_repeats(names + [name for name in found if name.flaws <= _MOST_FLAWS], judge)


def _worthwhile(
    names: list[Name],
    scores: np.ndarray,
    weights: np.ndarray,
    needed: float,
    most_shared: float,
    size: range,
) -> list[int]:
    """Drop the point that adds least, until each that is left has enough sentences of its own."""
    kept = list(range(len(names)))
    while len(kept) > size.start:
        own, shared = _support(scores[:, kept], weights)
        weak = (own - shared < needed) | (shared > most_shared * own) | (len(kept) > size.stop)
        weak &= [names[at].source is not None for at in kept]
        if not weak.any():
            break
        del kept[np.where(weak, own - shared + own / 1000, np.inf).argmin()]
    return kept


def _clusters(sample: Sample, rows: np.ndarray, cosine: float, fewest: int) -> list[np.ndarray]:
    """Average linkage over `rows`. The members of each cluster, the heaviest cluster first."""
    from scipy.cluster.hierarchy import fcluster, linkage

    if len(rows) < 2:
        return [rows]
    distances = 1 - sample.vectors[rows] @ sample.vectors[rows].T
    tree = linkage(distances[np.triu(np.ones(distances.shape, bool), 1)].clip(0), "average")
    labels = fcluster(tree, 1 - cosine, "distance")
    if labels.max() < fewest:
        labels = fcluster(tree, fewest, "maxclust")
    clusters = [rows[labels == label] for label in np.unique(labels)]
    return sorted(clusters, key=lambda members: -sample.weights[members].sum())


def _without_repeats(names: list[Name], judge: Judge) -> list[Name]:
    """Of two names that each make the other's point, the later goes."""
    makes = judge.among([name.wording for name in names])
    cores = [core_stems(name.wording, judge.topic) for name in names]
    # RoBERTa doubts that "traffic is awful" says "fix the traffic". Shared words settle it.
    alike = (overlaps(cores, cores) == 1) & (np.abs(makes - makes.T) < _LOPSIDED)
    same = np.minimum(makes, makes.T) >= np.where(alike, _SAME_IF_ALIKE, _SAME)
    kept: list[int] = []
    for at, name in enumerate(names):
        spelled_alike = any(names[other].wording.lower() == name.wording.lower() for other in kept)
        if name.source is None or not (spelled_alike or same[at, kept].any()):
            kept.append(at)
    return [names[at] for at in kept]


def _support(scores: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weight of the sentences that match each point best, and of those that match a larger."""
    best, matches = scores.argmax(axis=1), scores > 0
    own = np.bincount(best, weights * matches.any(axis=1), minlength=scores.shape[1])
    size = np.argsort(np.argsort(own, kind="stable"))
    shared = (matches & (size[None, :] > size[best, None])).any(axis=1)
    return own, np.bincount(best, weights * shared, minlength=scores.shape[1])
