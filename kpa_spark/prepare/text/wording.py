"""The texts that could be a key point, such as a sentence's stretches, and their capitals.

Nothing here judges a stretch. The form model says whether it stands alone, and the encoder whether
it makes its cluster's point.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations

import regex

from kpa_spark.prepare.text.tokens import STOP_WORDS, length

# A key point is short: the manual promises no more.
MAX_WORDS = 20
_LONGEST_HEADING = 4
_PLAIN_WORD = re.compile(r"(?:[$£€]?\w(?:[\w'\u2019&/-]|[.,](?=\d)|\.(?=[A-Z]\b)){0,30}[.%+]?,?|&)")

# Punctuation and conjunctions, at which a clause can begin or end.
_JOINT = re.compile(
    r"""
      (?:
        [,;:](?!\d) | [()"\u201c\u201d\u2014] | (?<!\S)[-\u2013>]+(?!\S) | \.{2,}
      | [\uff0c\uff1b\uff1a\u060c]
      | (?<![\w-])(?:and|but|or|so|also|because|since|as|that|which|when|while|if|therefore
          |please|(?:i|we)\ (?:think|believe|feel))(?![\w'-])
      )
    """,
    re.IGNORECASE | re.VERBOSE,
)
# To `regex`, the vowel marks of Indian scripts are part of a word.
_EDGES = regex.compile(r"^[^\w$£€¿]+|(?<![^\w%?])[^\w%?]+$")


def stretches(sentence: str) -> list[str]:
    """Every run of the sentence's clauses that is short enough, without its closing stop."""
    text = " ".join(sentence.split())
    edges = [0, *(edge for joint in _JOINT.finditer(text) for edge in joint.span()), len(text)]
    clauses = [
        (start, end)
        for start, end in zip(edges[::2], edges[1::2], strict=True)
        if re.search(r"\w", text[start:end])
    ]
    runs = [*((one, one) for one in clauses), *combinations(clauses, 2)]
    found = dict.fromkeys(trimmed(text[first[0] : last[1]]) for first, last in runs)
    return [each for each in found if 0 < length(each) <= MAX_WORDS and _is_paired(each)]


def plain_stretches(sentences: Sequence[str]) -> list[list[str]]:
    """For sentences that no model can judge the form of, the stretches that are safest to quote.

    Those are whole sentences, if any is short enough. Or else they are openings, or any others.
    """
    wholes = [trimmed(" ".join(sentence.split())) for sentence in sentences]
    offers = list(map(stretches, sentences))
    for is_safe in (str.__eq__, str.startswith):
        safe = [
            [t for t in own if is_safe(all_, t)] for all_, own in zip(wholes, offers, strict=True)
        ]
        if any(safe):
            return safe
    return offers


def trimmed(text: str) -> str:
    return _EDGES.sub("", text)


def as_wording(text: str) -> str | None:
    """What a model wrote, if it has the form of a key point: a few plain words, and no link."""
    return _plain(text, 2, MAX_WORDS)


def as_heading(text: str) -> str | None:
    return _plain(text, 1, _LONGEST_HEADING)


def _plain(text: str, fewest: int, most: int) -> str | None:
    found = text.strip().removesuffix(".").split()
    if fewest <= length(" ".join(found)) <= most and all(map(_PLAIN_WORD.fullmatch, found)):
        return " ".join([found[0][0].upper() + found[0][1:], *found[1:]])
    return None


def _is_paired(text: str) -> bool:
    pairs = (("(", ")"), ("\u201c", "\u201d"))
    return text.count('"') % 2 == 0 and all(text.count(a) == text.count(b) for a, b in pairs)


def proper_names(sentences: Iterable[str]) -> dict[str, str]:
    """The words that these writers mostly capitalise within a sentence, by their lower case."""
    seen: Counter[str] = Counter()
    for sentence in sentences:
        found = re.findall(r"[^\W\d_]+", sentence)[1:]
        if 2 * sum(word.islower() for word in found) > len(found):
            seen.update(found)
    return {
        word.lower(): word
        for word, count in reversed(seen.most_common())
        if count > 2 * seen[word.lower()] and word.lower() not in STOP_WORDS - {"i"}
    }


def presentable(wording: str, names: Mapping[str, str]) -> str:
    """In sentence case. Text typed in capitals gets them back only for names."""
    found = re.findall(r"[^\W\d_]+", wording)
    shouts = any(
        word.isupper() and word.lower() in STOP_WORDS - {"i", "a", "us", "it"} for word in found
    )
    if shouts or 2 * sum(word.isupper() for word in found) > len(found):
        wording = re.sub(r"[^\W\d_]+", lambda word: names.get(word[0], word[0]), wording.lower())
    # A longer word in capitals is stressed, not an abbreviation.
    wording = re.sub(
        r"\b[A-Z]{6,}\b", lambda word: names.get(word[0].lower(), word[0].lower()), wording
    )
    return wording[0].upper() + wording[1:]
