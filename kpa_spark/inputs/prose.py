"""Whether a column's first values are what people wrote, and whether a header is a question."""

import re
from collections import Counter
from collections.abc import Iterable

CHOICES = "a few repeated choices"

_JSON = re.compile(r"""(?:\[\s*)?\{\s*["'].*[}\]]|\[\s*["'].*["']\s*\]|\{\}""", re.DOTALL)
_ASKS = re.compile(
    r"(?i)\?|:\s*$|^\W*(?:q?\d+\w?\W+)?(?:what|why|how|which|any other|anything else"
    r"|(?:please )?(?:tell us|describe|explain|specify)|please (?:give|share|provide|comment))\b"
)
# So much of a column must be of a kind for the column to be.
_NEARLY_ALL = 0.9
_LEAST_VALUES, _LONGEST_CHOICE, _LEAST_WORDS = 3, 8, 3


def filled(values: Iterable[str | None]) -> list[str]:
    return [value.strip() for value in values if value and value.strip()]


def not_text(values: list[str]) -> str | None:
    """What these `filled` values are, if they are clearly no text."""
    most = _NEARLY_ALL * len(values)
    if values and sum(bool(_JSON.fullmatch(value)) for value in values) >= most:
        return "JSON"
    if len(values) < _LEAST_VALUES:
        return None
    if sum(map(_is_code, values)) >= most:
        return "ids, numbers or dates"
    uses = Counter(values)
    repeats = sum(count for count in uses.values() if count > 1) >= 0.75 * len(values)
    is_short = all(len(value.split()) <= _LONGEST_CHOICE for value in uses)
    return CHOICES if is_short and repeats and 2 * len(uses) <= len(values) else None


def written_words(values: list[str]) -> int:
    """The words in the different phrases among the values. 0 unless they read as open answers."""
    phrases = [v for v in values if len(v.split()) >= _LEAST_WORDS and not _is_code(v)]
    varied = 4 * len(phrases) >= len(values) and 2 * len(set(phrases)) > len(phrases)
    if not varied or not_text(values) or _are_ticked(phrases):
        return 0
    return sum(len(phrase.split()) for phrase in set(phrases))


def is_question(header: str) -> bool:
    return len(header.split()) > 1 and bool(_ASKS.search(header))


def is_number(cell: str) -> bool:
    """A date counts too."""
    return 2 * sum(map(str.isdigit, cell)) >= len(cell.strip()) > 0


def _is_code(value: str) -> bool:
    is_token = len(value.split()) == 1 and value.isascii() and re.search(r"[\d@]|://", value)
    return bool(is_token) or is_number(value)


def _are_ticked(phrases: list[str]) -> bool:
    """A form joins the boxes that were ticked, which gives many lists of a few parts."""
    parts = [part.strip() for phrase in phrases for part in re.split("[,;|]", phrase)]
    return len(parts) > len(phrases) >= _LEAST_VALUES and 3 * len(set(parts)) <= len(parts)
