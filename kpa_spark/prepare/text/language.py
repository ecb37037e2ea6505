"""Spotting text that the English models cannot read."""

import re
from functools import cache
from typing import Any

from kpa_spark.prepare.text.tokens import words

# Frequent in English and no word in the languages that are most like it.
_ENGLISH = frozenset(
    "the and that with should this they have not would are for you people because more from".split()
)
_LEAST_LATIN_WORDS = 4
_LEAST_ODDS = 50


def other_language(text: str) -> str | None:
    """The ISO 639 code of the text's language, where that is clearly not English."""
    found = words(text[:2000])
    letters = [] if text.isascii() else re.findall(r"[^\W\d_]", text[:2000])
    latin = sum(letter < "\u0250" or "\u1e00" <= letter < "\u1f00" for letter in letters)
    if 2 * latin >= len(letters):
        english = sum(word in _ENGLISH for word in found)
        if len(found) < _LEAST_LATIN_WORDS or english >= len(found) / 10:
            return None
    ranked = _identifier().rank(text[:2000].lower())
    language, probability = ranked[0]
    # zxx is the code for text that is in no language.
    clear = language != "zxx" and probability > _LEAST_ODDS * dict(ranked)["en"]
    return language if clear else None


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
