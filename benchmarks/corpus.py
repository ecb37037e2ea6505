"""Seeded corpora of any size, grown from ArgQ. No two texts are equal, and few are near-copies."""

import random
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import islice, pairwise
from pathlib import Path

import pandas as pd

_LEAST_WORDS, _MOST_WORDS = 8, 40
# An argument's last word keeps its full stop, so each text is one sentence.
_WORD = r"[a-z']+(?:\.$)?"


def one_giant_topic(argq: Path, size: int, seed: int = 0) -> pd.DataFrame:
    """Nine tenths of the arguments are on one topic, and the others on ten more."""
    topics = _topics(argq)
    sizes = [size - 10 * (size // 100), *[size // 100] * 10]
    return _grown([(*topic, n) for topic, n in zip(topics, sizes, strict=False)], seed)


def small_topics(argq: Path, count: int, size: int, seed: int = 0) -> pd.DataFrame:
    topics = _topics(argq)
    repeated = (topics[number % len(topics)] for number in range(count))
    return _grown(
        [(f"{name} ({at})", rows, size) for at, (name, rows) in enumerate(repeated)], seed
    )


def on_topics(argq: Path, names: Collection[str], size: int, seed: int = 0) -> pd.DataFrame:
    chains = dict(_topics(argq))
    return _grown([(name, chains[name], size // len(names)) for name in sorted(names)], seed)


def _topics(argq: Path) -> list[tuple[str, dict[int, "_Chain"]]]:
    return [
        (
            str(topic),
            {side: _Chain(rows["argument"][rows["stance_WA"] == side]) for side in (1, -1)},
        )
        for topic, rows in pd.read_csv(argq).groupby("topic")
    ]


def _grown(topics: list[tuple[str, dict[int, "_Chain"], int]], seed: int) -> pd.DataFrame:
    rng, seen, rows = random.Random(seed), set[str](), []
    for topic, chains, size in topics:
        for side, count in ((1, size - size // 2), (-1, size // 2)):
            rows += [(topic, side, text) for text in islice(chains[side].texts(rng, seen), count)]
    return pd.DataFrame(rows, columns=["topic", "stance", "text"]).rename_axis("id").reset_index()


class _Chain:
    """Each word is followed by one that follows it in a real argument of the topic and side."""

    def __init__(self, arguments: pd.Series) -> None:
        self._next = defaultdict(list)
        for argument in arguments:
            words = re.findall(_WORD, argument.lower().strip())
            for word, following in pairwise(["", *words, ""]):
                self._next[word].append(following)

    def texts(self, rng: random.Random, seen: set[str]) -> Iterator[str]:
        while True:
            words = [rng.choice(self._next[""])]
            while words[-1] and len(words) <= _MOST_WORDS:
                words.append(rng.choice(self._next[words[-1]]))
            text = " ".join(words[:-1])
            if len(words) > _LEAST_WORDS and text not in seen:
                seen.add(text)
                yield text
