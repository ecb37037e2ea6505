"""MinHash signatures: two agree in about the share of places that their texts share shingles."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from kpa_spark.prepare.text.tokens import words

HASHES = 72
# Short texts that nearly agree are people who think alike, not copies.
LEAST_WORDS = 6
_SHINGLE = 5

_MULTIPLIERS = np.random.RandomState(0).randint(2**62, size=(HASHES, 1), dtype=np.uint64) * 4 + 1
_PLACE_VALUES = 256 ** np.arange(_SHINGLE, dtype=np.uint64)
_SKETCHED_BITS = np.array([[1], [2]])


def signature(text: str, topic: str = "") -> np.ndarray | None:
    """None for a short text. The topic's words do not count, since everybody repeats them."""
    common = set(words(topic))
    own = [word for word in words(text) if word not in common and not word.isdigit()]
    if len(own) < LEAST_WORDS:
        return None
    letters = np.frombuffer(" ".join(own).encode()[:20_000], dtype=np.uint8)
    shingles = sliding_window_view(letters, _SHINGLE).astype(np.uint64) @ _PLACE_VALUES
    shingles *= np.uint64(0x9E3779B97F4A7C15)
    shingles ^= shingles >> np.uint64(29)
    return ((_MULTIPLIERS * shingles).min(axis=1) >> np.uint64(24)).astype(np.int32)


def sketch(hashes: np.ndarray) -> list[int]:
    """Two 64-bit numbers. Where either's bit differs between two signatures, so does a hash."""
    return np.packbits(hashes[:64] & _SKETCHED_BITS > 0).view(np.int64).tolist()
