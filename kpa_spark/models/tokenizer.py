"""A base model's tokenizer, straight from its `tokenizer.json`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from unicodedata import normalize

import tokenizers

from kpa_spark.models.runtime.batching import Tokens

MAX_TOKENS = 512


class Tokenizer:
    """Cuts nothing off: a long text becomes several windows, each with the number of its text.

    Pairs are read in lower case unless `cased`, so that a comment scores the same in capitals.
    """

    def __init__(self, folder: Path, config: Mapping[str, Any], cased: bool = False) -> None:
        self._cased = cased
        self._backend = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._backend.no_padding()
        self._backend.no_truncation()
        self._has_types = config.get("type_vocab_size", 0) > 1
        self.pad_id: int = config.get("pad_token_id") or 0

    def as_read(self, text: str) -> str:
        """Equal for texts that the model cannot tell apart, as by their case."""
        normalizer = self._backend.normalizer
        return normalizer.normalize_str(text) if normalizer else text

    def texts(self, texts: Sequence[str]) -> tuple[Tokens, list[int]]:
        windows = []
        room = MAX_TOKENS - self._backend.num_special_tokens_to_add(False)
        for owner, bare in enumerate(self._encode(list(texts), add_special_tokens=False)):
            bare.truncate(room)
            whole = self._backend.post_process(bare)
            windows += [(owner, window) for window in (whole, *whole.overflowing)]
        return self._tokens(windows)

    def pairs(self, first: Sequence[str], second: Sequence[str]) -> tuple[Tokens, list[int]]:
        plain = zip(map(self._plain, first), map(self._plain, second), strict=True)
        pending, windows = list(enumerate(plain)), []
        while pending:
            tried, pending = pending, []
            encoded = self._encode([pair for _, pair in tried])
            for (owner, pair), window in zip(tried, encoded, strict=True):
                if len(window) <= MAX_TOKENS:
                    windows.append((owner, window))
                else:
                    pending += [(owner, half) for half in _halves(*pair)]
        return self._tokens(windows)

    def ids(self, texts: Sequence[str]) -> list[list[int]]:
        """Each text's own tokens, however many."""
        return [own.ids for own in self._encode(list(texts), add_special_tokens=False)]

    def decode(self, rows: list[list[int]]) -> list[str]:
        return self._backend.decode_batch(rows)

    def knows(self, word: str) -> bool:
        """Whether the word is a single token."""
        return len(self._backend.encode(word, add_special_tokens=False)) == 1

    def _plain(self, text: str) -> str:
        composed = normalize("NFC", text)
        return composed if self._cased else composed.lower()

    def _encode(self, items: list[Any], add_special_tokens: bool = True) -> list[Any]:
        return self._backend.encode_batch_fast(items, add_special_tokens=add_special_tokens)

    def _tokens(self, windows: list[tuple[int, Any]]) -> tuple[Tokens, list[int]]:
        tokens = {
            "input_ids": [window.ids for _, window in windows],
            "attention_mask": [window.attention_mask for _, window in windows],
        }
        if self._has_types:
            tokens["token_type_ids"] = [window.type_ids for _, window in windows]
        return tokens, [owner for owner, _ in windows]


def _halves(first: str, second: str) -> list[tuple[str, str]]:
    """Two pairs, in which the longer text is split into parts that overlap."""
    if len(second.encode()) > len(first.encode()):
        return [(one, other) for other, one in _halves(second, first)]
    size = len(first) * 11 // 20
    return [(first[:size], second), (first[-size:], second)]
