"""Stems, and the token overlap of Reimer et al. (2021)."""

import re
from collections import defaultdict
from collections.abc import Sequence, Set
from functools import lru_cache
from unicodedata import normalize

import numpy as np
import regex
from Stemmer import Stemmer

# English function words. "not" is absent because it turns a point into its opposite.
STOP_WORDS = frozenset(
    """
    a an the this that these those some any each all both few more most other such same own no nor
    i me my mine myself we us our ours ourselves you your yours yourself yourselves
    he him his himself she her hers herself it its itself they them their theirs themselves
    who whom whose which what when where why how here there then now once again further
    am is are was were be been being have has had having do does did doing
    will would can could shall should may might must
    and but or so if because as than while until only just very too also
    of at by for with about against between into through during before after above below
    to from up down in out on off over under
    """.split()
)

_WORD = re.compile(r"[^\W_]+(?:'[^\W_]+)*")
NEGATION = r"\b(?:can'?t|cannot|won't|shan't|ain't)\b|n't\b"
# Scripts without spaces have their words counted by characters: two of Chinese or Japanese make
# one, and five of Thai and its neighbours.
_DENSE, _UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}", r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
WORD_SIZED = regex.compile(
    rf"[{_DENSE}]{{1,2}}\p{{P}}?|[{_UNSPACED}]{{1,5}}|[^\s{_DENSE}{_UNSPACED}]{{1,40}}"
)


def length(text: str) -> int:
    """In words, whatever the script."""
    return len(text.split() if text.isascii() else WORD_SIZED.findall(text))


def words(text: str) -> list[str]:
    """Lower-case words, with "n't" spelled as "not" and other clitics dropped."""
    spelled = re.sub(NEGATION, " not", normalize("NFC", text).lower().replace("\u2019", "'"))
    return [word.partition("'")[0] for word in _WORD.findall(spelled)]


def stems(text: str) -> frozenset[str]:
    """The distinct stems of the words that are not stop words."""
    return frozenset(stem(word) for word in words(text) if word not in STOP_WORDS)


@lru_cache(maxsize=200_000)
def stem(word: str) -> str:
    # Threads must not share a stemmer.
    return Stemmer("english").stemWord(word)


def overlap(first: Set[str], second: Set[str]) -> float:
    """Shared stems over the size of the smaller set; 0 where either is empty."""
    smaller = min(len(first), len(second))
    return len(first & second) / smaller if smaller else 0.0


def overlaps(rows: Sequence[Set[str]], columns: Sequence[Set[str]]) -> np.ndarray:
    """The `overlap` of each row with each column."""
    smaller = np.minimum.outer(list(map(len, rows)), list(map(len, columns)))
    return shared_stems(rows, columns) / smaller.clip(1)


def shared_stems(rows: Sequence[Set[str]], columns: Sequence[Set[str]]) -> np.ndarray:
    holders = defaultdict(list)
    for number, column in enumerate(columns):
        for token in column:
            holders[token].append(number)
    places = {token: np.array(numbers) for token, numbers in holders.items()}
    shared = np.zeros((len(rows), len(columns)))
    for counts, row in zip(shared, rows, strict=True):
        for token in places.keys() & row:
            counts[places[token]] += 1
    return shared
