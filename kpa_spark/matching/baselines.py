"""The token overlap baseline of Reimer et al. (2021), with its switches, on NLTK as theirs."""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from kpa_spark.config import Overlap
from kpa_spark.matching.wordnet import find_wordnet, related_words
from kpa_spark.prepare.text.tokens import STOP_WORDS, words


class OverlapScorer:
    """A key point's token is shared if the text has it, or a word that WordNet relates to it."""

    def __init__(self, settings: Overlap, key_points: Iterable[str]) -> None:
        self._settings = settings
        # Only the key points' tokens are looked up, so executors need no WordNet.
        self._related: dict[str, set[str]] = defaultdict(set)
        if settings.synonyms or settings.antonyms:
            wanted = set().union(*map(self._tokens, key_points))
            folder = find_wordnet(settings.wordnet)
            for one, other in related_words(folder, settings.synonyms, settings.antonyms):
                if self._token(one) in wanted:
                    self._related[self._token(one)].add(self._token(other))

    def score(self, text: str, key_point: str) -> float:
        said, wanted = self._tokens(text), self._tokens(key_point)
        shared = sum(bool(said & {token, *self._related.get(token, ())}) for token in wanted)
        return min(1.0, shared / max(1, min(len(said), len(wanted))))

    def _tokens(self, text: str) -> set[str]:
        dropped = STOP_WORDS if self._settings.drop_stop_words else frozenset()
        return {self._token(word) for word in words(text) if word not in dropped}

    def _token(self, word: str) -> str:
        return _stem(word) if self._settings.stemming else word


@lru_cache(maxsize=200_000)
def _stem(word: str) -> str:
    # Its import takes a second, which only this baseline should pay.
    from nltk.stem.snowball import EnglishStemmer

    return EnglishStemmer().stem(word)
