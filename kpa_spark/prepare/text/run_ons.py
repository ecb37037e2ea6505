"""Several points in one sentence: clauses strung together, lists, and sheer length.

These rules stay because they are measured to help: about 0.01 of coding F1 on held-out surveys.
"""

import re
from collections.abc import Iterator

from kpa_spark.prepare.text.lexicon import FINITE_VERBS, IMPERATIVES, PRONOUNS
from kpa_spark.prepare.text.tokens import STOP_WORDS, WORD_SIZED, words

MAX_WORDS = 60
_MAX_ITEM_WORDS = 4

Span = tuple[int, int]

_JOINT = re.compile(
    r";\s*|(?:,|\s[-\u2013\u2014]+\s|--|\u2014)\s*(?:(?:and|also|plus)\b,?\s*)*|\s(?:and\s)?also,\s",
    re.IGNORECASE,
)
_ITEM_JOINT = re.compile(r"[,;](?!\d)\s*(?:and\s|&\s)?|\s(?:and|&)\s", re.IGNORECASE)
_BRACKETED = re.compile(r"\([^()]*\)")
_CONDITIONS = frozenset("if when while although though since unless until".split())
_DEPENDENT = _CONDITIONS | frozenset(
    """
    because as with without by for in to after before which who where so but or not especially like
    such including even etc thus therefore hence meaning
    """.split()
)


def split_run_on(sentence: str, whole: bool = False) -> Iterator[Span]:
    """The spans of the sentence's points. One that is to stay `whole` is only cut for length."""
    for start, end in [(0, len(sentence))] if whole else _items(sentence) or _clauses(sentence):
        yield from _bounded(sentence, start, end)


def _items(sentence: str) -> list[Span]:
    """The parts of a bare list, such as "traffic, taxes and the cost of housing"."""
    if "," not in sentence or "(" in sentence:
        return []
    joints = list(_ITEM_JOINT.finditer(sentence))
    edges = [0, *(edge for joint in joints for edge in joint.span()), len(sentence)]
    spans = list(zip(edges[::2], edges[1::2], strict=True))
    items = [words(sentence[start:end]) for start, end in spans]
    bare = all(
        0 < len(item) <= _MAX_ITEM_WORDS and not _is_clause(item) and item[0] not in _DEPENDENT
        for item in items
    )
    return spans if bare and len(items) >= 3 else []


def _clauses(sentence: str) -> list[Span]:
    """Cut where a clause that can stand alone is followed by another."""
    outside = _BRACKETED.sub(lambda found: "_" * len(found[0]), sentence)
    joints = list(_JOINT.finditer(outside))
    stops = [*(joint.start() for joint in joints[1:]), len(sentence)]
    spans, start = [], 0
    for joint, stop in zip(joints, stops, strict=False):
        before = words(sentence[max(start, joint.start() - 500) : joint.start()])
        after = words(sentence[joint.end() : stop])
        if len(before) < 2 or len(after) < 2 or after[0] in _DEPENDENT | PRONOUNS:
            continue
        both_ask = before[0] in IMPERATIVES and after[0] in IMPERATIVES and before[1] != "please"
        both_state = (
            _is_clause(before)
            and _is_clause(after[:5])
            and before[0] not in _DEPENDENT
            and after[0] not in FINITE_VERBS - {"need"}
        )
        awaits_main_clause = not _CONDITIONS.isdisjoint(before)
        if joint[0].startswith(";") or both_ask or (both_state and not awaits_main_clause):
            spans.append((start, joint.start()))
            start = joint.end()
    return [*spans, (start, len(sentence))]


def _is_clause(part: list[str]) -> bool:
    asks = part[0] in IMPERATIVES and len(part) > 1
    return asks or any(word in FINITE_VERBS for word in part) or "too" in part[1:]


def _bounded(sentence: str, start: int, end: int) -> Iterator[Span]:
    """Pieces of at most MAX_WORDS, so that no model cuts text off."""
    is_long = end - start > 2 * MAX_WORDS
    found = list(WORD_SIZED.finditer(sentence, start, end)) if is_long else []
    first = 0
    while len(found) - first > MAX_WORDS:
        room = range(first + MAX_WORDS // 3, min(first + MAX_WORDS, len(found) - 5) + 1)
        first = max(
            room,
            key=lambda at: (
                found[at - 1][0][-1] in ",\uff0c\u3001\u060c",
                found[at][0] in STOP_WORDS,
                at,
            ),
        )
        yield start, found[first].start()
        start = found[first].start()
    yield start, end
