"""Sentences that make the same point, found from their vectors alone."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kpa_spark.models.vectors import unit
from kpa_spark.prepare.text.language import ENGLISH, languages_of

# So many sentences stand for a cluster. More match no better, on held-out groups.
EXAMPLES = 5
_SEARCHED_FOR_EXAMPLES = 200
# The centre of more sentences has less noise, so large clusters would all look alike. Their centres
# are therefore compared as those of at most so many.
_STEADY = 8


@dataclass(frozen=True)
class Granularity:
    """How finely points are told apart. `kpa train encoder` fits one for each granularity."""

    # Sentences join while the mean cosine between two clusters is above this.
    cosine: float
    # Then clusters merge while the cosine between their centres is above this.
    same: float
    # A point needs this many votes for each root of the sample's writers.
    support: float

    def supports(self, members: np.ndarray, sample: "Sample", weight: float = 1) -> bool:
        needed = self.support * sample.votes.sum() ** 0.5
        return sample.writers(members) > 1 and weight * sample.votes[members].sum() >= needed


@dataclass(frozen=True)
class Sample:
    """Distinct sentences of one group."""

    sentences: list[str]
    vectors: np.ndarray
    # How many distinct texts hold each sentence, and the id of one of them.
    weights: np.ndarray
    arg_ids: np.ndarray
    # In a multilingual run, the group's main language, and whether each sentence is in it.
    language: str = ENGLISH
    in_language: np.ndarray | None = None

    @cached_property
    def votes(self) -> np.ndarray:
        """A writer has one, spread over their sentences, so that asides make no key point."""
        _, owners, sentences = np.unique(self.arg_ids, return_inverse=True, return_counts=True)
        return self.weights / sentences[owners]

    def part(self, rows: np.ndarray) -> "Sample":
        texts = [self.sentences[row] for row in rows]
        columns = self.vectors[rows], self.weights[rows], self.arg_ids[rows]
        in_language = None if self.in_language is None else self.in_language[rows]
        return Sample(texts, *columns, self.language, in_language)

    def with_languages(self) -> "Sample":
        """The main language is that of most writers."""
        found, votes = np.array(languages_of(self.sentences)), self.votes
        main = max(sorted(set(found)), key=lambda language: votes[found == language].sum())
        return replace(self, language=str(main), in_language=found == main)

    def speakers(self, members: np.ndarray) -> np.ndarray:
        """The members that a wording may come from: those in the main language, if any is."""
        own = members if self.in_language is None else members[self.in_language[members]]
        return own if len(own) else members

    def is_english(self, row: int) -> bool:
        """Whether the English models may word a point from this sentence."""
        return self.language == ENGLISH and (self.in_language is None or self.in_language[row])

    def centre(self, members: np.ndarray) -> np.ndarray:
        return unit(self.weights[members] @ self.vectors[members])

    def central_first(self, members: np.ndarray) -> np.ndarray:
        return members[np.argsort(-self.vectors[members] @ self.centre(members), kind="stable")]

    def writers(self, members: np.ndarray) -> int:
        """One who says a thing in five sentences counts once."""
        return len(set(self.arg_ids[members])) + int((self.weights[members] - 1).sum())


def cluster(
    sample: Sample, rows: np.ndarray, granularity: Granularity, fewest: int = 0
) -> list[np.ndarray]:
    """The members of each cluster of `rows`, that with most writers first."""
    if len(rows) < 2:
        return [rows] * len(rows)
    parts = average_linkage(sample.vectors[rows], granularity.cosine, fewest)
    found = _merged([rows[own] for own in parts], sample, granularity, fewest)
    return sorted(found, key=lambda members: -sample.writers(members))


def average_linkage(vectors: np.ndarray, cosine: float, fewest: int = 0) -> list[np.ndarray]:
    """The rows of each cluster. Two join while their mean cosine is above `cosine`."""
    from scipy.cluster.hierarchy import fcluster, linkage

    if len(vectors) < 2:
        return [np.arange(len(vectors))]
    distances = 1 - vectors @ vectors.T
    tree = linkage(distances[np.triu(np.ones(distances.shape, bool), 1)].clip(0), "average")
    labels = fcluster(tree, 1 - cosine, "distance")
    if labels.max() < fewest:
        labels = fcluster(tree, fewest, "maxclust")
    return [np.flatnonzero(labels == label) for label in np.unique(labels)]


def examples_of(members: np.ndarray, sample: Sample) -> list[int]:
    """A few members whose mean lies closest to the cluster's centre, chosen one by one."""
    centre, left = sample.centre(members), sample.central_first(members)[:_SEARCHED_FOR_EXAMPLES]
    chosen: list[int] = []
    while len(left) and len(chosen) < EXAMPLES:
        sums = sample.vectors[chosen].sum(axis=0) + sample.vectors[left]
        best = (sums @ centre / np.linalg.norm(sums, axis=1).clip(1e-9)).argmax()
        chosen.append(int(left[best]))
        left = np.delete(left, best)
    return chosen


def _merged(
    clusters: list[np.ndarray], sample: Sample, granularity: Granularity, fewest: int
) -> list[np.ndarray]:
    """Average linkage parts a point that is made in varied words. Its parts' centres show that."""
    alone = [members for members in clusters if len(members) < 2]
    if not (clusters := [members for members in clusters if len(members) > 1]):
        return alone
    centres = np.array([_steady_centre(sample.vectors[members]) for members in clusters])
    alike = centres @ centres.T
    np.fill_diagonal(alike, -1)
    left = np.ones(len(clusters), dtype=bool)
    while alike.max() > granularity.same and left.sum() > fewest:
        stays, joins = divmod(int(alike.argmax()), len(alike))
        clusters[stays], left[joins] = np.concatenate([clusters[stays], clusters[joins]]), False
        centres[stays] = _steady_centre(sample.vectors[clusters[stays]])
        alike[stays] = alike[:, stays] = np.where(left, centres @ centres[stays], -1)
        alike[joins] = alike[:, joins] = alike[stays, stays] = -1
    return [members for members, kept in zip(clusters, left, strict=True) if kept] + alone


def _steady_centre(vectors: np.ndarray) -> np.ndarray:
    """Their mean, over the length that the mean of at most `_STEADY` of them would have."""
    mean, size, steady = vectors.mean(axis=0), len(vectors), min(len(vectors), _STEADY)
    within = (size * mean @ mean - 1) / (size - 1)
    return mean / max((1 + (steady - 1) * within) / steady, 1e-9) ** 0.5
