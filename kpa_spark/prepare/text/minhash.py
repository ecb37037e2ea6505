"""MinHash signatures: two agree in about the share of places that their texts share shingles.

A signature is cut into bands, and each band names a bucket. Near-copies share a bucket almost
surely, so only the texts of one bucket are compared.
"""

from functools import lru_cache

import numpy as np

from kpa_spark.prepare.text.tokens import words

HASHES = 72
LEAST_AGREEMENT = 0.6
# Short texts that nearly agree are people who think alike, not copies.
LEAST_WORDS = 6
_SHINGLE, _BAND = 5, 3
BANDS = HASHES // _BAND
# A text in one of its buckets. `number` names the text.
ENTRY = np.dtype([("bucket", "<u8"), ("number", "<i8"), ("sketch", "<u8", 2)])

_MULTIPLIERS = np.random.RandomState(0).randint(2**62, size=(HASHES, 1), dtype=np.uint64) * 4 + 1
_SKETCHED_BITS = np.array([[1], [2]])


def signature(text: str, topic: str = "") -> np.ndarray | None:
    """None for a short text. The topic's words do not count, since everybody repeats them."""
    common = _topic_words(topic)
    own = [word for word in words(text) if word not in common and not word.isdigit()]
    if len(own) < LEAST_WORDS:
        return None
    letters = " ".join(own).encode()[:20_000]
    # Eight bytes from each place, of which a shingle keeps the first five.
    windows = np.ndarray(len(letters) - _SHINGLE + 1, "<u8", letters + bytes(8), strides=(1,))
    shingles = (windows & np.uint64(256**_SHINGLE - 1)) * np.uint64(0x9E3779B97F4A7C15)
    shingles ^= shingles >> np.uint64(29)
    return ((_MULTIPLIERS * shingles).min(axis=1) >> np.uint64(24)).astype(np.int32)


def sketch(hashes: np.ndarray) -> np.ndarray:
    """Two 64-bit numbers a signature. Where either's bit differs between two, so does a hash."""
    bits = hashes[..., None, :64] & _SKETCHED_BITS > 0
    return np.packbits(bits, axis=-1).view(np.uint64)[..., 0]


def bucket_entries(signatures: np.ndarray, numbers: np.ndarray, topics: np.ndarray) -> np.ndarray:
    """An `ENTRY` for each band of each text. `topics` are hashes, and no two share a bucket."""
    mixed = signatures.astype(np.uint64) * _MULTIPLIERS[:, 0]
    entries = np.empty((len(signatures), BANDS), ENTRY)
    entries["bucket"] = mixed.reshape(-1, BANDS, _BAND).sum(axis=2) + topics.view("u8")[:, None]
    entries["number"], entries["sketch"] = numbers[:, None], sketch(signatures)[:, None]
    return entries.ravel()


def close_to_leaders(entries: np.ndarray) -> dict[str, np.ndarray]:
    """Each text that may be a near-copy of its bucket's first, and that `leader` itself.

    In a large topic most texts share some bucket by chance. The sketches part nearly all of those.
    """
    entries = entries[np.lexsort((entries["number"], entries["bucket"]))]
    entries = entries[_changes(entries["bucket"]) | _changes(entries["number"])]
    leads = _changes(entries["bucket"])
    bucket = leads.cumsum() - 1
    leaders = entries[leads][bucket]
    differing = np.bitwise_or.reduce(entries["sketch"] ^ leaders["sketch"], axis=1)
    places = np.unpackbits(differing.view(np.uint8)).reshape(-1, 64).sum(axis=1, dtype=int)
    close = HASHES - places >= LEAST_AGREEMENT * HASHES
    size = np.bincount(bucket, close).astype(int)[bucket]
    kept = close & (size > 1)
    return {
        "number": entries["number"][kept],
        "leader": leaders["number"][kept],
        "size": size[kept],
    }


def _changes(values: np.ndarray) -> np.ndarray:
    return np.r_[True, values[1:] != values[:-1]]


@lru_cache(maxsize=1000)
def _topic_words(topic: str) -> frozenset[str]:
    return frozenset(words(topic))
