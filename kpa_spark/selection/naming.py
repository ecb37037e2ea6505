"""Name each cluster of sentences with the best wording that its members offer."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from kpa_spark.matching.local import GroupMatcher
from kpa_spark.models.form import KEY_POINT, ask
from kpa_spark.models.roles import POINT
from kpa_spark.prepare.text.wording import presentable, proper_names, stretches
from kpa_spark.selection.clusters import Sample

if TYPE_CHECKING:
    from kpa_spark.models.cross_encoder import CrossEncoder

# These bound the work: the members that offer wordings, and the offers that get a vector.
_OFFERING, _SHORTLIST = 40, 12


class Candidate(NamedTuple):
    wording: str
    # The row of the sentence that it is from.
    source: int
    # The form model's logit that it reads as a key point, and its cosine with the cluster's centre.
    form: float
    cosine: float


@dataclass(frozen=True)
class Namer:
    """Weighs how well a candidate reads against how close it lies to its cluster."""

    form: "CrossEncoder"
    # What a unit of the form model's logit is worth in cosine. `kpa train form` fits it.
    worth: float
    _forms: dict[str, float] = field(default_factory=dict)

    def forms(self, texts: Sequence[str]) -> dict[str, float]:
        """The form model's logits, with those of these texts among them. None is read twice."""
        new = [text for text in texts if text not in self._forms]
        self._forms.update(zip(new, ask(self.form, KEY_POINT, new), strict=True))
        return self._forms

    def names(
        self, clusters: Sequence[np.ndarray], sample: Sample, matcher: GroupMatcher
    ) -> list[Candidate | None]:
        """For each cluster, its best candidate, if any of its members offers one."""
        found = self.candidates(clusters, sample, matcher)
        return [max(each, key=self.merit, default=None) for each in found]

    def merit(self, candidate: Candidate) -> float:
        return candidate.cosine + self.worth * candidate.form

    def candidates(
        self, clusters: Sequence[np.ndarray], sample: Sample, matcher: GroupMatcher
    ) -> list[list[Candidate]]:
        capitals = proper_names(sample.sentences)
        offers = [_offers(members, sample) for members in clusters]
        forms = self.forms([text for own in offers for text, _ in own])
        centres = [sample.centre(members) for members in clusters]
        shortlists = []
        for own, centre in zip(offers, centres, strict=True):
            # Until it is shortlisted, a stretch is taken to lie where its whole sentence does.
            rough = [
                Candidate(
                    presentable(text, capitals), row, forms[text], sample.vectors[row] @ centre
                )
                for text, row in own
            ]
            shortlists.append(sorted(rough, key=self.merit, reverse=True)[:_SHORTLIST])
        GroupMatcher.embed_together(
            [(matcher, [found.wording for own in shortlists for found in own])]
        )
        return [
            _placed(own, centre, matcher) for own, centre in zip(shortlists, centres, strict=True)
        ]


def _offers(members: np.ndarray, sample: Sample) -> list[tuple[str, int]]:
    rows = sample.central_first(members)[:_OFFERING]
    return [(text, int(row)) for row in rows for text in stretches(sample.sentences[row])]


def _placed(
    shortlist: list[Candidate], centre: np.ndarray, matcher: GroupMatcher
) -> list[Candidate]:
    """With their own cosines. A stretch may have lost its sentence's point, and then it goes."""
    if not shortlist:
        return []
    vectors = matcher.vectors([candidate.wording for candidate in shortlist])
    roles = matcher.fitted.roles.of(vectors)
    return [
        candidate._replace(cosine=float(vector @ centre))
        for candidate, vector, role in zip(shortlist, vectors, roles, strict=True)
        if role == POINT
    ]
