"""Name each cluster of sentences with the best wording that its members offer."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from kpa_spark.models.judge import Judge
from kpa_spark.text.tokens import stems
from kpa_spark.text.wording import flaws, presentable, proper_names, wordings

if TYPE_CHECKING:
    from kpa_spark.models.cross_encoder import CrossEncoder

_SHORTLIST, _FINALISTS = 10, 4
_CLUSTERS_POLLED, _JURORS = 25, 6
# Worth in cosine: a flaw, a word that nobody else uses, a unit of the quality logit, all the votes.
_FLAW, _RARE_WORD, _QUALITY, _VOTES = 0.08, 0.015, 0.02, 0.3
# The quality logits of a cluster's wordings are seldom further apart.
_QUALITY_SPREAD = 2.0


@dataclass(frozen=True)
class Sample:
    sentences: list[str]
    vectors: np.ndarray
    # How many distinct texts hold each sentence.
    weights: np.ndarray


@dataclass(frozen=True)
class Name:
    wording: str
    # The sentence that the wording is from. A seed has none.
    source: int | None = None
    flaws: float = 0


def all_wordings(sentences: Sequence[str], topic: str) -> list[str]:
    capitals = proper_names(sentences)
    return [presentable(text, capitals) for each in sentences for text in wordings(each, topic)]


def name_clusters(
    clusters: Sequence[np.ndarray], sample: Sample, judge: Judge, quality: "CrossEncoder"
) -> list[Name]:
    """The names of the clusters that have any, in the clusters' order."""
    uses = Counter(stem for sentence in sample.sentences for stem in stems(sentence))
    capitals = proper_names(sample.sentences)

    def cost(name: Name) -> float:
        return _FLAW * name.flaws + _RARE_WORD * sum(uses[s] < 2 for s in stems(name.wording))

    centres, shortlists = [], []
    for members in clusters:
        centre = sample.weights[members] @ sample.vectors[members]
        centre /= np.linalg.norm(centre)
        offers = [
            Name(presentable(wording, capitals), int(row), flaws(wording, judge.topic, judge.sided))
            for row in members
            for wording in wordings(sample.sentences[row], judge.topic)
        ]
        # Until it is shortlisted, a wording is taken to lie where its whole sentence does.
        order = np.argsort([cost(name) - sample.vectors[name.source] @ centre for name in offers])
        centres.append(centre)
        shortlists.append([offers[at] for at in order[:_SHORTLIST]])
    if not (texts := [name.wording for offers in shortlists for name in offers]):
        return []
    vectors = dict(zip(texts, judge.vectors(texts), strict=True))

    contests = []
    for place, (members, centre, offers) in enumerate(
        zip(clusters, centres, shortlists, strict=True)
    ):
        merits = {name: vectors[name.wording] @ centre - cost(name) for name in offers}
        polled = judge.reads_pairs and place < _CLUSTERS_POLLED and len(members) > _JURORS
        contests.append(_Contest(merits, _FINALISTS if polled else 1))
    # Only the wordings whose rating could decide something are rated.
    texts = list(dict.fromkeys(name.wording for contest in contests for name in contest.open()))
    rated = dict(zip(texts, quality.score(texts, [""] * len(texts)), strict=True))

    names = []
    for members, centre, contest in zip(clusters, centres, contests, strict=True):
        merits = contest.finalists(rated)
        if len(merits) > 1:
            central_first = members[np.argsort(-sample.vectors[members] @ centre, kind="stable")]
            votes = _poll(list(merits), central_first, sample, judge)
            merits = {name: merit + _VOTES * votes[name] for name, merit in merits.items()}
        names += _best_first(merits)[:1]
    return names


class _Contest(NamedTuple):
    """A cluster's wordings with their merits, all but quality, and how many go on."""

    merits: dict[Name, float]
    places: int

    def open(self) -> list[Name]:
        """Those that quality could bring among the first, unless that is just one."""
        ranked = _best_first(self.merits)
        last = min((self.merits[name] for name in ranked[: self.places]), default=0)
        close = [name for name in ranked if self.merits[name] >= last - _QUALITY * _QUALITY_SPREAD]
        return close if len(close) > 1 else []

    def finalists(self, quality: Mapping[str, float]) -> dict[Name, float]:
        rated = {name: self.merits[name] + _QUALITY * quality[name.wording] for name in self.open()}
        merits = rated or self.merits
        return {name: merits[name] for name in _best_first(merits)[: self.places]}


def _best_first(merits: Mapping[Name, float]) -> list[Name]:
    return sorted(merits, key=merits.__getitem__, reverse=True)


def _poll(
    names: list[Name], members: np.ndarray, sample: Sample, judge: Judge
) -> dict[Name, float]:
    """The share of some members that make each name's point, by the cross-encoder.

    Vectors cannot tell a general wording from a specific one, or a complaint from praise.
    """
    sources = {name.source for name in names}
    others = [row for row in members if row not in sources]
    jurors = others[:: max(1, len(others) // (_JURORS + 1))][:_JURORS]
    logits = judge.read([(sample.sentences[row], name.wording) for name in names for row in jurors])
    shares = (1 / (1 + np.exp(-logits))).reshape(len(names), -1).mean(axis=1)
    return dict(zip(names, shares, strict=True))
