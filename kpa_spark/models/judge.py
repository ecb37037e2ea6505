"""The matcher turned on key points themselves, to merge and to nest them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from kpa_spark.models.blend import OPEN_RIVAL
from kpa_spark.models.matcher import Matcher, prompt
from kpa_spark.models.vectors import without_topic
from kpa_spark.text.tokens import overlaps, stems

if TYPE_CHECKING:
    from kpa_spark.models.cross_encoder import CrossEncoder
    from kpa_spark.models.encoder import Encoder

_NEIGHBOURS = 3
_HOPELESS = 0.15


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
        self._direction: np.ndarray | None = None
        self._logits: dict[tuple[str, str], float] = {}

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        new = [text for text in dict.fromkeys(texts) if text not in self._vectors]
        if new:
            # The topic shares their first batch, since many small groups are mostly overhead.
            found = self._encoder.embed([self.topic] * (self._direction is None) + new)
            if self._direction is None:
                self._direction, found = found[0] * bool(self.topic), found[1:]
            self._vectors.update(zip(new, without_topic(found, self._direction), strict=True))
        return np.stack([self._vectors[text] for text in texts])

    def cheaply(
        self, texts: Sequence[str], vectors: np.ndarray, points: Sequence[str]
    ) -> np.ndarray:
        """The probability that each text makes each point, without the cross-encoder."""
        return self.matcher.pruning.probability(self._signals(texts, vectors, points))

    def closest_score(
        self, texts: Sequence[str], vectors: np.ndarray, points: Sequence[str]
    ) -> np.ndarray:
        """Each text's final score for its closest point, in a group without sides."""
        signals = self._signals(texts, vectors, points)
        best = self.matcher.pruning.logit(signals).argmax(axis=1)
        signals = {name: values[np.arange(len(texts)), best] for name, values in signals.items()}
        signals["rival"] = np.full(len(texts), OPEN_RIVAL)
        signals["logit"] = self.read(
            [(text, points[at]) for text, at in zip(texts, best, strict=True)]
        )
        return (self.matcher.blend or self.matcher.pruning).probability(signals)

    def among(self, texts: Sequence[str]) -> np.ndarray:
        """At [i, j], the probability that text i makes key point j; 0 unless they are close."""
        signals = self._signals(texts, self.vectors(texts), texts)
        cheap = self.matcher.pruning.probability(signals)
        np.fill_diagonal(cheap, 0)
        nearest = np.argsort(np.argsort(-cheap, axis=1, kind="stable"), axis=1) < _NEIGHBOURS
        close = (nearest | nearest.T) & (cheap >= _HOPELESS)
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
