"""The matcher turned on key points themselves, to merge and to nest them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from kpa_spark.config import Matching
from kpa_spark.models.blend import OPEN_RIVAL
from kpa_spark.models.matcher import Matcher, prompt
from kpa_spark.models.pruning import in_doubt
from kpa_spark.text.tokens import overlaps, stems

if TYPE_CHECKING:
    from kpa_spark.models.cross_encoder import CrossEncoder
    from kpa_spark.models.encoder import Encoder

_NEIGHBOURS = 3
# Points less alike, by the encoder, neither merge nor nest. The untuned one gives higher chances.
_HOPELESS_SIDED, _HOPELESS_OPEN = 0.15, 0.4
_USUAL = Matching(cascade=True)


class Judge:
    """Works within one topic, and embeds no text and scores no pair twice."""

    def __init__(
        self,
        topic: str,
        sided: bool,
        matcher: Matcher,
        encoder: "Encoder",
        cross_encoder: "CrossEncoder | None",
    ) -> None:
        self.topic, self.sided = topic, sided
        self.matcher, self._encoder, self._cross_encoder = matcher, encoder, cross_encoder
        self._vectors: dict[str, np.ndarray] = {}
        self._logits: dict[tuple[str, str], float] = {}

    @property
    def reads_pairs(self) -> bool:
        return self._cross_encoder is not None

    def remember(self, texts: Sequence[str], vectors: np.ndarray) -> None:
        self._vectors.update(zip(map(self._encoder.tokenizer.as_read, texts), vectors, strict=True))

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        self.embed_together([(self, texts)])
        return np.stack([self._vectors[self._encoder.tokenizer.as_read(text)] for text in texts])

    @staticmethod
    def embed_together(wanted: Iterable[tuple["Judge", Sequence[str]]]) -> None:
        """Several judges' texts in one call of each encoder, which is slow on just a few."""
        unknown = defaultdict(list)
        for judge, texts in wanted:
            for key, text in {judge._encoder.tokenizer.as_read(t): t for t in texts}.items():
                if key not in judge._vectors:
                    unknown[judge._encoder].append((judge, key, text))
        for encoder, rows in unknown.items():
            judges, keys, texts = zip(*rows, strict=True)
            vectors = encoder.embed_within([judge.topic for judge in judges], texts)
            for judge, key, vector in zip(judges, keys, vectors, strict=True):
                judge._vectors[key] = vector

    def cheaply(
        self, texts: Sequence[str], vectors: np.ndarray, points: Sequence[str]
    ) -> np.ndarray:
        """The probability that each text makes each point, without the cross-encoder."""
        return self.matcher.pruning.probability(self._signals(texts, vectors, points))

    def matched(
        self, texts: Sequence[str], vectors: np.ndarray, points: Sequence[str]
    ) -> np.ndarray:
        """Whether each text matches its closest point by default, in a group without sides."""
        signals = self._signals(texts, vectors, points)
        best = self.matcher.pruning.logit(signals).argmax(axis=1)
        signals = {name: values[np.arange(len(texts)), best] for name, values in signals.items()}
        signals |= {"rival": np.full(len(texts), OPEN_RIVAL), "sided": np.zeros(len(texts), bool)}
        likely = in_doubt(signals, self.matcher.encoder.blend(), _USUAL)
        pairs = [(text, points[at]) for text, at in zip(texts, best, strict=True)]
        signals["logit"] = np.zeros(len(texts))
        signals["logit"][likely] = self.read(list(compress(pairs, likely)))
        scores = (self.matcher.blend or self.matcher.pruning).probability(signals)
        return likely & (scores >= _USUAL.least_score)

    def among(self, texts: Sequence[str]) -> np.ndarray:
        """At [i, j], the probability that text i makes key point j; 0 unless they are close."""
        signals = self._signals(texts, self.vectors(texts), texts)
        cheap = self.matcher.pruning.probability(signals)
        np.fill_diagonal(cheap, 0)
        nearest = np.argsort(np.argsort(-cheap, axis=1, kind="stable"), axis=1) < _NEIGHBOURS
        hopeless = _HOPELESS_SIDED if self.sided else _HOPELESS_OPEN
        close = (nearest | nearest.T) & (cheap >= hopeless)
        if self._cross_encoder is None or self.matcher.blend is None:
            return cheap * close

        pairs = [(texts[first], texts[second]) for first, second in np.argwhere(close)]
        signals |= {"logit": np.zeros(cheap.shape), "rival": np.full(cheap.shape, OPEN_RIVAL)}
        signals["logit"][close] = self.read(pairs)
        return self.matcher.blend.probability(signals) * close

    def read(self, pairs: Sequence[tuple[str, str]]) -> np.ndarray:
        """The cross-encoder's logit for each text and key point; 0 where there is no such model."""
        if self._cross_encoder is None:
            return np.zeros(len(pairs))
        keys = [(text.lower(), self.prompt(point).lower()) for text, point in pairs]
        new = [key for key in dict.fromkeys(keys) if key not in self._logits]
        scored = self._cross_encoder.score([key[0] for key in new], [key[1] for key in new])
        self._logits.update(zip(new, map(float, scored), strict=True))
        return np.array([self._logits[key] for key in keys])

    def prompt(self, point: str) -> str:
        """The key point as the cross-encoder reads it."""
        return prompt(point, self.topic, self.sided) if self.matcher.reads_topic else point

    def already_read(self, points: Sequence[str]) -> list[list[dict[str, object]]]:
        """For each key point, the texts that have a logit, which matching need not score again."""
        by_prompt = defaultdict(list)
        for (text, read), logit in self._logits.items():
            by_prompt[read].append({"sentence": text, "logit": logit})
        return [by_prompt[self.prompt(point).lower()] for point in points]

    def _signals(
        self, texts: Sequence[str], vectors: np.ndarray, points: Sequence[str]
    ) -> dict[str, np.ndarray]:
        return {
            "cosine": vectors @ self.vectors(points).T,
            "overlap": overlaps(list(map(stems, texts)), list(map(stems, points))),
        }
