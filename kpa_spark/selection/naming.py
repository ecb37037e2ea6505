"""Candidate wordings for each cluster of sentences, quoted from it or written, and their merit."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from kpa_spark.matching.blend import Blend
from kpa_spark.matching.local import GroupMatcher
from kpa_spark.matching.matcher import stored_blend
from kpa_spark.models.folder import ModelFolder
from kpa_spark.models.form import KEY_POINT, ask, form_model
from kpa_spark.models.roles import POINT
from kpa_spark.prepare.text.wording import (
    as_wording,
    plain_stretches,
    presentable,
    proper_names,
    stretches,
    trimmed,
)
from kpa_spark.schema import QUOTED, WRITTEN
from kpa_spark.selection.clusters import Sample, examples_of

if TYPE_CHECKING:
    from kpa_spark.models.cross_encoder import CrossEncoder

# These bound the work: the members that offer wordings, and the offers that get a vector.
_OFFERING, _SHORTLIST = 40, 12
# The examples that the cross-encoder reads with a candidate.
_WITNESSES = 3


class Candidate(NamedTuple):
    wording: str
    # `QUOTED` from the sentence in the row `source`, or `WRITTEN`, and then that is a typical one.
    kind: str
    source: int
    # The form model's logit that it reads as a key point.
    form: float = 0
    # The share of its cluster that makes its point, less the share of the other clusters.
    margin: float = 0
    # The writer's log probability for it, less that of its usual answer.
    likelihood: float | None = None
    # Whether it is all of its sentence.
    is_uncut: bool = False
    # The odds that it is fit to publish, up to 1. Only a cluster's name is judged.
    odds: float = 1


class _Verdict(NamedTuple):
    candidate: Candidate
    # That it is fit to publish, and the cross-encoder's mean logit. Without one: its merit and NaN.
    log_odds: float
    logit: float


@dataclass(frozen=True)
class Namer:
    """Weighs how well a candidate reads against how well it tells its cluster from the others."""

    form: "CrossEncoder"
    # What a unit of the form model's logit is worth in margin.
    worth: float
    # What being written is worth, and a unit of the writer's log probability above the `usual`.
    bonus: float = 0
    trust: float = 0
    usual: float = 0
    # What being a whole sentence is worth.
    uncut: float = 0
    # Two candidates' logits differ clearly from this on.
    gap: float = 0
    # From a candidate's `merit` and the cross-encoder's `logit` to whether it is fit to publish.
    fitness: Blend | None = None
    # Gives each list of sentences a few wordings, with their log probabilities. Without it, all
    # candidates are quoted.
    write: Callable[[list[list[str]]], list[dict[str, float]]] | None = None
    _forms: dict[str, float] = field(default_factory=dict)

    @classmethod
    def fitted(cls, form: "CrossEncoder", writer: ModelFolder | None) -> Self:
        """With the numbers of the writer's `model.json`, or else of the form model's."""
        if writer is None:
            return cls(form, form_model().spec["worth"])
        return cls(form, **writer.spec["naming"], fitness=stored_blend(writer, "fitness"))

    def forms(self, texts: Sequence[str]) -> dict[str, float]:
        """The form model's logits, with those of these texts among them. None is read twice."""
        new = [text for text in texts if text not in self._forms]
        self._forms.update(zip(new, ask(self.form, KEY_POINT, new), strict=True))
        return self._forms

    def merit(self, candidate: Candidate) -> float:
        """All that the writer gives has good form, so its own confidence counts instead."""
        merit = candidate.margin + self.bonus * (candidate.kind == WRITTEN)
        if candidate.likelihood is not None:
            return merit + self.trust * candidate.likelihood
        return merit + self.worth * candidate.form + self.uncut * candidate.is_uncut

    def names(
        self, clusters: Sequence[np.ndarray], sample: Sample, matcher: GroupMatcher
    ) -> list[Candidate | None]:
        """Each cluster's fittest. Nothing more is written or read for one that has a sure name."""
        examples = [examples_of(sample.speakers(members), sample) for members in clusters]
        tried: list[list[_Verdict]] = [[] for _ in clusters]

        def is_sure(at: int) -> bool:
            return any(map(self._is_sure, tried[at]))

        def judge(rankings: list[list[Candidate]], most: int) -> None:
            for at, ranked in enumerate(rankings):
                witnesses = [sample.sentences[row] for row in examples[at][:_WITNESSES]]
                for candidate in (own for own in ranked[:most] if not is_sure(at)):
                    tried[at].append(self._verdict(candidate, witnesses, matcher))

        judge(self.quoted(clusters, sample, matcher), 1)
        # One sentence shares its point with no other, so it is only quoted.
        unsure = {
            at: rows
            for at, rows in enumerate(examples)
            if len(rows) > 1 and sample.is_english(rows[0]) and not is_sure(at)
        }
        if self.write and unsure:
            written = dict(zip(unsure, self._written([*unsure.values()], sample), strict=True))
            offers = [written.get(at, []) for at in range(len(clusters))]
            judge(self.ranked(offers, clusters, sample, matcher), 2)
        return [self._fittest(own) if own else None for own in tried]

    def quoted(
        self, clusters: Sequence[np.ndarray], sample: Sample, matcher: GroupMatcher
    ) -> list[list[Candidate]]:
        """For each cluster, the best first. A cluster may have none."""
        capitals = proper_names(sample.sentences)
        offers = [_stretches(members, sample) for members in clusters]
        forms, shortlists = self._forms_in(sample, [offer for own in offers for offer in own]), []
        for own, members in zip(offers, clusters, strict=True):
            # Until it is shortlisted, a stretch is taken to lie where its whole sentence does.
            centre = sample.centre(members)
            rough = [sample.vectors[row] @ centre + self.worth * forms[text] for text, row in own]
            best = (own[at] for at in np.argsort(np.negative(rough), kind="stable")[:_SHORTLIST])
            shortlists.append([_quote(text, row, sample, capitals) for text, row in best])
        return self.ranked(shortlists, clusters, sample, matcher)

    def ranked(
        self,
        offers: Sequence[Sequence[Candidate]],
        clusters: Sequence[np.ndarray],
        sample: Sample,
        matcher: GroupMatcher,
    ) -> list[list[Candidate]]:
        """Each cluster's offers by their merit. One that makes no point at all goes."""
        if not (wordings := [offer.wording for own in offers for offer in own]):
            return [[] for _ in offers]
        forms = self._forms_in(sample, [(o.wording, o.source) for own in offers for o in own])
        roles = matcher.fitted.roles.of(matcher.vectors(wordings))
        voices = [sample.central_first(members)[:_OFFERING] for members in clusters]
        rows = np.concatenate(voices)
        owners = np.repeat(np.arange(len(voices)), list(map(len, voices)))
        chances = matcher.chances(sample.part(rows).sentences, wordings)
        columns, ranked = iter(zip(chances.T, roles, strict=True)), []
        for at, own in enumerate(offers):
            found, inside = [], owners == at
            for offer, (made, role) in zip(own, columns, strict=False):
                # A sentence is no witness for its own words, unless there is no other.
                heard = inside & ((rows != offer.source) | (offer.kind == WRITTEN))
                outside = made[~inside].sum() / max(1, (~inside).sum())
                margin = float(made[heard if heard.any() else inside].mean() - outside)
                if role == POINT:
                    found.append(offer._replace(form=forms[offer.wording], margin=margin))
            ranked.append(sorted(found, key=self.merit, reverse=True))
        return ranked

    def _forms_in(self, sample: Sample, offers: list[tuple[str, int]]) -> dict[str, float]:
        """For texts from these rows. The model reads only English, and any other text gets 0."""
        forms = self.forms([text for text, row in offers if sample.is_english(row)])
        return {text: forms.get(text, 0.0) for text, _ in offers}

    def _written(self, examples: list[list[int]], sample: Sample) -> list[list[Candidate]]:
        assert self.write
        capitals = proper_names(sample.sentences)
        read = [[presentable(sample.sentences[row], capitals) for row in own] for own in examples]
        return [
            [
                Candidate(wording, WRITTEN, rows[0], likelihood=chance - self.usual)
                for text, chance in answers.items()
                if (wording := as_wording(text))
            ]
            for rows, answers in zip(examples, self.write(read), strict=True)
        ]

    def _verdict(
        self, candidate: Candidate, witnesses: list[str], matcher: GroupMatcher
    ) -> _Verdict:
        """Vectors hardly tell a point from its opposite, so that takes the cross-encoder."""
        if not (self.fitness and matcher.fitted.cross_encoder):
            return _Verdict(candidate, self.merit(candidate), math.nan)
        logit = float(np.mean(matcher.logits(witnesses, candidate.wording)))
        log_odds = self.fitness.logit({"merit": self.merit(candidate), "logit": logit})
        return _Verdict(candidate._replace(odds=min(1, math.exp(log_odds))), log_odds, logit)

    def _is_sure(self, verdict: _Verdict) -> bool:
        """Fit and confirmed. A quote must also read as well as the writer's usual answer would."""
        own = verdict.candidate
        reads_well = own.kind == WRITTEN or self.merit(own) - own.margin >= self.bonus
        return reads_well and verdict.log_odds >= 0 and verdict.logit >= 0

    def _fittest(self, verdicts: list[_Verdict]) -> Candidate:
        """However well it reads, one that is rejected loses to one that is clearly confirmed."""
        surest = max(own.logit for own in verdicts)
        least = min(0, surest - self.gap) if surest > 0 else -math.inf
        left = (own for own in verdicts if not own.logit < least)
        return max(left, key=lambda own: own.log_odds).candidate


def _quote(stretch: str, row: int, sample: Sample, capitals: Mapping[str, str]) -> Candidate:
    is_uncut = stretch.split() == trimmed(sample.sentences[row]).split()
    return Candidate(presentable(stretch, capitals), QUOTED, row, is_uncut=is_uncut)


def _stretches(members: np.ndarray, sample: Sample) -> list[tuple[str, int]]:
    rows = sample.central_first(sample.speakers(members))[:_OFFERING]
    texts = sample.part(rows).sentences
    offers = map(stretches, texts) if sample.is_english(rows[0]) else plain_stretches(texts)
    return [(text, int(row)) for row, own in zip(rows, offers, strict=True) for text in own]
