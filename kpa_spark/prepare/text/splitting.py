"""From an argument's text to its sentences, each with its place.

Only markup is removed. A greeting or a signature is a sentence, which the role model sets aside.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import regex
import sentencex

from kpa_spark.prepare.text.language import other_language
from kpa_spark.prepare.text.markup import GAP, QUOTED, mask
from kpa_spark.prepare.text.run_ons import split_run_on

_ABBREVIATIONS = frozenset(
    "mr mrs ms dr prof st ave blvd rd ln hwy mt ft vs eg ie approx govt gov dept inc ltd co jr sr "
    "ex sq hr hrs min apt esp incl fig sen rep".split()
)
_END = re.compile(
    r"""
      (?<![.!?…])[.!?…]+["'\u201d\u2019)\]\x00]*(?=\s|$)
    | (?<=[a-z]{2})[.!?]+(?=[A-Z][a-z])
    | \.{3,} | [!?]{2,} | [。\uff01\uff1f]
    """,
    re.VERBOSE,
)
_LIST_MARK = re.compile(
    r"""
      (?:^|(?<=[.!?:;,])[ \t]|(?<=\s)\s)[ \t]{0,8}
      (?:\(?(?:\d{1,2}|[a-h])\.?\)|\#?\d{1,2}[.:](?!\d)|[-*\u2013\u2014](?=[ \t]|[^\W\d]))
    | (?<!\S)\(?[1-9]\.?\)(?=\s*[^\W\d]) | [•●▪◦‣·]
    """,
    re.MULTILINE | re.VERBOSE,
)
_ADDRESS = re.compile(r"(?<![\w.-])[\w.-]+@\x00*[\w-]+(?:\.[\w-]+)+")
_WORDS = regex.compile(r"\p{L}[\p{L}\p{M}]|[\p{Han}\p{Hangul}]")
_LINE_END = re.compile(r"[\r\n]+")
_EDGE = f" \t\r\n\xa0{GAP},;:-\u2013\u2014"


class Sentence(NamedTuple):
    """`sentence` is the argument's text from `start` up to `end`, less any markup."""

    start: int
    end: int
    sentence: str


Splitter = Callable[[str, Iterable[int] | None], list[Sentence]]


def split(text: str, ends: Iterable[int] | None = None, run_ons: bool = True) -> list[Sentence]:
    """`ends` are the offsets at which another sentence detector ended a sentence, if one ran.

    The rules that cut `run_ons` into their points are for English.
    """
    masked = _LIST_MARK.sub(lambda found: "\n" * max(len(found[0]), 1), mask(text))
    # A quoted line stays whole, so that all of it stands behind its mark.
    quoted = {at for line in QUOTED.finditer(masked) for at in range(*line.span())}
    stops = set(_full_stops(masked) if ends is None else ends) - quoted
    cuts = sorted({0, len(text), *stops, *_line_breaks(masked, text)})
    sentences = []
    for start, end in pairwise(cuts):
        uncut = not run_ons or start in quoted or end - 1 in quoted
        for first, last in split_run_on(masked[start:end], uncut):
            piece = masked[start + first : start + last]
            offset = start + first + len(piece) - len(piece.lstrip(_EDGE + "."))
            piece = piece.lstrip(_EDGE + ".").rstrip(_EDGE)
            wording = piece.replace(GAP, "")
            if has_words(wording):
                sentences.append(Sentence(offset, offset + len(piece), wording))
    return sentences


def split_any(text: str, ends: Iterable[int] | None = None) -> list[Sentence]:
    """As `split`, but a text in another language is split by the rules of that language."""
    masked = mask(text)
    if not (language := other_language(masked.replace(GAP, ""))):
        return split(text, ends)
    found = sentencex.get_sentence_boundaries(language, masked)
    return split(text, (own["end_index"] for own in found), run_ons=False)


def splitter(splits: bool | None, multilingual: bool) -> Splitter:
    """What gives a text's sentences, by the settings `split` and `multilingual`."""
    if splits is False:
        return lambda text, _: whole(text)
    return split_any if multilingual else split


def has_words(text: str) -> bool:
    return bool(_WORDS.search(text))


def whole(text: str) -> list[Sentence]:
    """The text as one sentence, as it was written."""
    start, end = len(text) - len(text.lstrip()), len(text.rstrip())
    return [Sentence(start, end, text[start:end])] if end else []


def _full_stops(masked: str) -> Iterator[int]:
    addresses = _ADDRESS.finditer(masked) if "@" in masked else ()
    within = {at for address in addresses for at in range(*address.span())}
    for found in _END.finditer(masked):
        if found.start() in within:
            continue
        if found[0] == ".":
            before = re.search(r"[\w.]*$", masked[max(0, found.start() - 12) : found.start()])
            word = before[0].lower() if before else ""
            initials = re.fullmatch(r"(?:[a-z]\.)*[a-z]", word)
            goes_on = word == "etc" and masked[found.end() : found.end() + 2].islower()
            if word in _ABBREVIATIONS or initials or goes_on:
                continue
        yield found.end()


def _line_breaks(masked: str, text: str) -> Iterator[int]:
    """Every line end, but for those that only wrap a long line of running text."""
    line_start = 0
    for found in _LINE_END.finditer(masked):
        typed = found[0] in ("\n", "\r\n") and text[found.start() : found.end()] == found[0]
        runs_on = masked[found.end() : found.end() + 1].islower()
        if not (typed and runs_on and found.start() - line_start >= 50):
            yield found.start()
        line_start = found.end()
