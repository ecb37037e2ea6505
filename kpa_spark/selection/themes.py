"""Group the key points of one topic and stance under short headings, as a codebook does.

Each key point comes with a few headings that it could stand under: the writer's, or else its own
words. Key points are clustered by what they say and by those headings, and each cluster takes the
heading that fits it best.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import regex

from kpa_spark.matching.local import GroupMatcher
from kpa_spark.models.vectors import unit
from kpa_spark.prepare.text.tokens import stems
from kpa_spark.prepare.text.wording import as_heading
from kpa_spark.schema import KeyPoint
from kpa_spark.selection.clusters import average_linkage

# Gives a few headings for each wording, and a vector of all those that it leans towards.
Headings = Callable[[list[str]], tuple[list[list[str]], np.ndarray]]
# Most words of Chinese, and most nouns of Japanese, are two Han characters.
_HEADWORD = regex.compile(
    r"\p{Han}{2}|[\w--\p{Han}\p{Hiragana}][[\w'\-]--\p{Han}\p{Hiragana}]*", regex.V1
)


@dataclass(frozen=True)
class Themer:
    """`kpa train` fits its numbers: with the writer for its headings, and else with the encoder."""

    # Key points join a theme while their mean cosine is above this.
    cosine: float
    # The part of that cosine which comes of their headings, and not of their wordings.
    mix: float
    # A heading from an LLM needs this cosine with its key points.
    least: float
    write: Headings | None = None

    @classmethod
    def fitted(cls, numbers: Mapping[str, float], write: Headings | None = None) -> Self:
        """From the `themes` of a `model.json`."""
        return cls(numbers["cosine"], numbers["mix"], numbers["least"], write)

    def themed(
        self, points: Sequence[KeyPoint], proposed: Sequence[str | None], matcher: GroupMatcher
    ) -> list[KeyPoint]:
        """Each with a theme. One that it has stays, and a `proposed` one is taken if it fits."""
        if all(point.theme for point in points):
            return list(points)
        wordings = [point.key_point for point in points]
        checked = self._checked(proposed, matcher.vectors(wordings), matcher)
        themes = [point.theme or theme for point, theme in zip(points, checked, strict=True)]
        if not all(themes):
            headings, vectors = self.offers(wordings, matcher)
            for members in average_linkage(vectors, self.cosine):
                known = [at for at in members if themes[at]]
                said = matcher.vectors([wordings[at] for at in members])
                new = _heading([headings[at] for at in members], said, matcher)
                for at in np.setdiff1d(members, known):
                    nearest = max(known, key=(vectors @ vectors[at]).__getitem__, default=None)
                    themes[at] = new if nearest is None else themes[nearest]
        # "Cost" and "Costs" are one theme, but the user's own are theirs to tell apart.
        usual = {stems(t) or t: t for t in [*themes[::-1], *(p.theme for p in points)] if t}
        return [
            point._replace(theme=point.theme or usual[stems(theme) or theme])
            for point, theme in zip(points, map(str, themes), strict=True)
        ]

    def offers(
        self, wordings: list[str], matcher: GroupMatcher
    ) -> tuple[list[list[str]], np.ndarray]:
        """Each key point's headings, at least one, and the vector by which it finds its theme."""
        if self.write:
            written, leanings = self.write(wordings)
            plain = (list(filter(None, map(as_heading, own))) for own in written)
            headings = [own or _words(text) for own, text in zip(plain, wordings, strict=True)]
        else:
            headings = list(map(_words, wordings))
            matcher.vectors([heading for own in headings for heading in own])
            leanings = np.stack([unit(matcher.vectors(own).sum(axis=0)) for own in headings])
        said, leans = matcher.vectors(wordings), _apart(leanings)
        return headings, np.hstack([(1 - self.mix) ** 0.5 * said, self.mix**0.5 * leans])

    def _checked(
        self, proposed: Sequence[str | None], vectors: np.ndarray, matcher: GroupMatcher
    ) -> list[str | None]:
        """A heading must be close to its own key points, and closer than to the others."""
        fits = set()
        for heading in filter(None, dict.fromkeys(proposed)):
            cosines, own = vectors @ matcher.vectors([heading])[0], np.array(proposed) == heading
            if cosines[own].mean() >= max(self.least, cosines.mean()):
                fits.add(heading)
        return [heading if heading in fits else None for heading in proposed]


def _apart(vectors: np.ndarray) -> np.ndarray:
    """Unit vectors without what all have in common.

    Taking out the mean sets a few vectors against one another. A shared last column undoes that.
    """
    own, shared = vectors - vectors.mean(axis=0), max(1, len(vectors) - 1) ** -0.5
    return np.stack([unit(np.append(unit(vector), shared)) for vector in own])


def _words(wording: str) -> list[str]:
    found = (word for word in _HEADWORD.findall(wording) if stems(word) - {"not"})
    return [word[0].upper() + word[1:] for word in found] or [wording]


def _heading(offers: list[list[str]], vectors: np.ndarray, matcher: GroupMatcher) -> str:
    votes = Counter(heading for own in offers for heading in dict.fromkeys(own))
    closeness = matcher.vectors(list(votes)) @ unit(vectors.sum(axis=0))
    return list(votes)[int(np.argmax(closeness * np.sqrt(list(votes.values()))))]
