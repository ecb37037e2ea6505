"""The matcher in one process, for a group's sample and for its key points themselves."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from kpa_spark.matching.blend import EVEN
from kpa_spark.matching.matcher import Matcher
from kpa_spark.matching.signals import Texts, word_signals
from kpa_spark.schema import KeyPoint
from kpa_spark.selection.clusters import point_vector

if TYPE_CHECKING:
    from kpa_spark.models.cross_encoder import CrossEncoder
    from kpa_spark.models.encoder import Encoder

# The cross-encoder compares a key point with so many of the others.
_NEIGHBOURS = 3
# From this chance on, in both directions, two key points are one.
_SAME = 0.7
# Under this chance by the encoder, they neither merge nor nest.
_CLOSE = 0.15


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

    def point_vectors(self, points: Sequence[KeyPoint]) -> np.ndarray:
        self.embed_together([(self, [text for point in points for text in point.texts])])
        own = (self.vectors(point.texts) for point in points)
        return np.stack([point_vector(each[0], each[1:], self.matcher.reach) for each in own])

    def matched(
        self, texts: Sequence[str], vectors: np.ndarray, points: Sequence[KeyPoint]
    ) -> np.ndarray:
        """Whether each text matches any of the points, by the encoder alone."""
        if not points:
            return np.zeros(len(texts), dtype=bool)
        cosines = vectors @ self.point_vectors(points).T
        signals = _signals(cosines, texts, [point.key_point for point in points])
        signals["rival"] = self.matcher.rivals(cosines, self.sided)
        signals["point"] = self.matcher.roles.point(vectors)
        return self.matcher.cheap.probability(signals).max(axis=1) >= EVEN

    def among(self, texts: Sequence[str]) -> np.ndarray:
        """At [i, j], the probability that text i makes key point j; 0 unless they are close."""
        vectors = self.vectors(texts)
        signals = _signals(vectors @ vectors.T, texts, texts)
        cheap = self.matcher.pruning.probability(signals)
        np.fill_diagonal(cheap, 0)
        nearest = np.argsort(np.argsort(-cheap, axis=1, kind="stable"), axis=1) < _NEIGHBOURS
        close = (nearest | nearest.T) & (cheap >= _CLOSE)
        if self._cross_encoder is None or self.matcher.unrivalled is None:
            return cheap * close

        signals["logit"] = np.zeros(cheap.shape)
        signals["logit"][close] = self.read([(texts[a], texts[b]) for a, b in np.argwhere(close)])
        return self.matcher.unrivalled.probability(signals) * close

    def same(self, texts: Sequence[str]) -> np.ndarray:
        """At [i, j], whether the two texts are one key point."""
        makes, spelled = self.among(texts), np.array([text.lower() for text in texts], dtype=object)
        return (np.minimum(makes, makes.T) >= _SAME) | (spelled[:, None] == spelled)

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
        return self.matcher.prompt(point, self.topic, self.sided)

    def already_read(self, points: Sequence[str]) -> list[list[dict[str, object]]]:
        """For each key point, the texts that have a logit, which matching need not score again."""
        by_prompt = defaultdict(list)
        for (text, read), logit in self._logits.items():
            by_prompt[read].append({"sentence": text, "logit": logit})
        return [by_prompt[self.prompt(point).lower()] for point in points]


def _signals(
    cosines: np.ndarray, texts: Sequence[str], points: Sequence[str]
) -> dict[str, np.ndarray]:
    return {"cosine": cosines, **word_signals(Texts.of(texts), Texts.of(points))}
