"""Which language a text is in, and so whether the English models may read it."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from kpa_spark.prepare.text.tokens import words

ENGLISH = "en"
# Frequent in English and no word in the languages that are most like it.
_ENGLISH_WORDS = frozenset(
    "the and that with should this they have not would are for you people because more from".split()
)
_LEAST_LATIN_WORDS = 4
_LEAST_ODDS = 50
_CHARACTERS_READ = 2000
# The code for text that is in no language.
_NONE = "zxx"


def other_language(text: str) -> str | None:
    """The ISO 639 code of the text's language, where that is clearly not English."""
    found = words(text := text[:_CHARACTERS_READ])
    if _is_latin(text) and (len(found) < _LEAST_LATIN_WORDS or _has_english_words(found)):
        return None
    chances = _chances(text)
    language = next(iter(chances))
    clear = language != _NONE and chances[language] > _LEAST_ODDS * chances[ENGLISH]
    return language if clear else None


def is_english(text: str) -> bool:
    """Whether English is the best guess. For a word or two it often is not."""
    found = words(text := text[:_CHARACTERS_READ])
    return _is_latin(text) and (_has_english_words(found) or next(iter(_chances(text))) == ENGLISH)


def languages_of(texts: Sequence[str], usual: Mapping[str, float] | None = None) -> list[str]:
    """Each text's language, among those that are `usual` here, or else in these texts.

    Alone, a short text could be in many languages. Among others it is likely in one of theirs.

    >>> languages_of(["Die Busse fahren zu selten", "Zu teuer", "The buses are too rare"])
    ['de', 'de', 'en']
    """
    chances = [{ENGLISH: 1.0} if is_english(text) else _chances(text) for text in texts]
    known = dict(usual or {})
    if not usual:
        for language, chance in (next(iter(own.items())) for own in chances):
            known[language] = known.get(language, 0) + chance
    return [max(known, key=lambda name: known[name] * own.get(name, 0)) for own in chances]


def _is_latin(text: str) -> bool:
    letters = [] if text.isascii() else re.findall(r"[^\W\d_]", text)
    latin = sum(letter < "\u0250" or "\u1e00" <= letter < "\u1f00" for letter in letters)
    return 2 * latin >= len(letters)


def _has_english_words(found: list[str]) -> bool:
    return sum(word in _ENGLISH_WORDS for word in found) >= max(1, len(found) / 10)


def _chances(text: str) -> dict[str, float]:
    """The likeliest language first."""
    return dict(_identifier().rank(text[:_CHARACTERS_READ].lower()))


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
