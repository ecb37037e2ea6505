"""What the words alone say of a sentence and a key point. Blends learn what each is worth."""

import re
from collections.abc import Sequence, Set
from typing import NamedTuple, Self

import numpy as np

from kpa_spark.prepare.text.tokens import overlaps, shared_stems, stems

_NEGATED = re.compile(
    r"(?i)\b(?:no|not|never|cannot|(?:is|are|was|do|does|did|ca|wo|should)nt)\b|n['\u2019]t\b"
)
_ASKS = re.compile(r"(?i)\b(?:should|must|ought)")
_NEGATING_STEMS = frozenset({"not", "never"})


class Texts(NamedTuple):
    texts: Sequence[str]
    stems: Sequence[Set[str]]

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        return cls(texts, list(map(stems, texts)))


def word_signals(sentences: Texts, points: Texts) -> dict[str, np.ndarray]:
    """`overlap` and `denial`, with a row for each sentence and a column for each key point."""
    return {
        "overlap": overlaps(sentences.stems, points.stems),
        "denial": _denials(sentences, points),
    }


def _denials(sentences: Texts, points: Texts) -> np.ndarray:
    """1 where the two have the same words and one is negated, down to 0 as their words differ.

    Vectors show negation weakly. A complaint does not deny a request: "staff are not trained" says
    that "staff should be trained".
    """

    def differs(pattern: re.Pattern[str]) -> np.ndarray:
        own, theirs = (
            [bool(pattern.search(t)) for t in each.texts] for each in (sentences, points)
        )
        return np.not_equal.outer(own, theirs)

    own, theirs = ([said - _NEGATING_STEMS for said in each.stems] for each in (sentences, points))
    shared = shared_stems(own, theirs)
    either = np.add.outer(list(map(len, own)), list(map(len, theirs))) - shared
    return (differs(_NEGATED) & ~differs(_ASKS)) * shared / either.clip(1)
