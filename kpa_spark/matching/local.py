"""The matcher in one process, for a group's sample, its key points, or a Pipeline's rows."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from kpa_spark.config import EVEN, Matching
from kpa_spark.matching import cascade
from kpa_spark.matching.matcher import Matcher
from kpa_spark.matching.signals import Texts, word_signals
from kpa_spark.models.vectors import point_vector
from kpa_spark.schema import KeyPoint
from kpa_spark.spark.worker import Worker

if TYPE_CHECKING:
    from kpa_spark.models.cross_encoder import CrossEncoder
    from kpa_spark.models.encoder import Encoder

# The cross-encoder compares a key point with so many of the others.
_NEIGHBOURS = 3
# From this chance on, in both directions, two key points are one.
_SAME = 0.7
# Under this chance by the encoder, they neither merge nor nest.
_CLOSE = 0.15


@dataclass(eq=False)
class GroupMatcher:
    """A matcher's loaded models, within one group. It embeds no text and reads no pair twice."""

    topic: str
    sided: bool
    fitted: Matcher
    _encoder: "Encoder"
    _cross_encoder: "CrossEncoder | None"
    _vectors: dict[str, np.ndarray] = field(default_factory=dict)
    _logits: dict[tuple[str, str], float] = field(default_factory=dict)

    @classmethod
    def load(cls, worker: Worker, topic: str, sided: bool, fitted: Matcher) -> Self:
        cross_encoder = worker.cross_encoder(fitted.cross_encoder) if fitted.cross_encoder else None
        return cls(topic, sided, fitted, worker.encoder(fitted.encoder, sided), cross_encoder)

    def remember(self, texts: Sequence[str], vectors: np.ndarray) -> None:
        self._vectors.update(zip(map(self._encoder.tokenizer.as_read, texts), vectors, strict=True))

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        self.embed_together([(self, texts)])
        return np.stack([self._vectors[self._encoder.tokenizer.as_read(text)] for text in texts])

    @staticmethod
    def embed_together(wanted: Iterable[tuple["GroupMatcher", Sequence[str]]]) -> None:
        """Several groups' texts in one call of each encoder, which is slow on just a few."""
        unknown = defaultdict(list)
        for group, texts in wanted:
            for key, text in {group._encoder.tokenizer.as_read(t): t for t in texts}.items():
                if key not in group._vectors:
                    unknown[group._encoder].append((group, key, text))
        for encoder, rows in unknown.items():
            groups, keys, texts = zip(*rows, strict=True)
            vectors = encoder.embed_within([group.topic for group in groups], texts)
            for group, key, vector in zip(groups, keys, vectors, strict=True):
                group._vectors[key] = vector

    def points(self, key_points: Sequence[KeyPoint]) -> cascade.Points:
        """As the cascade takes them, with their vectors rounded as a run stores them."""
        self.embed_together([(self, [text for point in key_points for text in point.texts])])
        own = (self.vectors(point.texts) for point in key_points)
        vectors = np.stack([point_vector(each[0], each[1:], self.fitted.reach) for each in own])
        wordings = [point.key_point for point in key_points]
        ids = np.array([point.key_point_id for point in key_points], dtype=object)
        prompts = np.array(list(map(self.prompt, wordings)), dtype=object)
        return cascade.Points(self.sided, ids, prompts, Texts.of(wordings), _as_stored(vectors))

    def matched(self, texts: Sequence[str], key_points: Sequence[KeyPoint]) -> np.ndarray:
        """Whether each text matches any of the key points, by the encoder alone."""
        return np.asarray(self.matches(texts, key_points).any(axis=1))

    def matches(self, texts: Sequence[str], key_points: Sequence[KeyPoint]) -> np.ndarray:
        """At [i, j], whether text i matches key point j, by the encoder alone."""
        if not key_points or not texts:
            return np.zeros((len(texts), len(key_points)), dtype=bool)
        points, vectors = self.points(key_points), self.vectors(texts)
        grids = cascade.signals(Texts.of(texts), vectors, points, self.fitted)
        return self.fitted.cheap.probability(grids) >= EVEN

    def chances(self, texts: Sequence[str], wordings: Sequence[str]) -> np.ndarray:
        """At [i, j], the encoder's chance that text i makes point j, with no other to compete."""
        return self.fitted.pruning.probability(self._signals(texts, wordings))

    def _signals(self, texts: Sequence[str], wordings: Sequence[str]) -> dict[str, np.ndarray]:
        cosines = self.vectors(texts) @ self.vectors(wordings).T
        return {"cosine": cosines, **word_signals(Texts.of(texts), Texts.of(wordings))}

    def pairs(
        self, texts: Sequence[str], key_points: Sequence[KeyPoint], settings: Matching
    ) -> cascade.Pairs:
        """The pairs that pruning keeps, each with its `sentence` and `prompt`."""
        points, vectors = self.points(key_points), _as_stored(self.vectors(texts))
        pairs = cascade.pruned_pairs(Texts.of(texts), vectors, points, self.fitted, settings)
        sentences = np.array(texts, dtype=object)[pairs["row"]]
        return pairs | {"sentence": sentences, "prompt": points.prompts[pairs["column"]]}

    def scores(self, pairs: cascade.Pairs, chosen: Any = slice(None)) -> np.ndarray:
        """The final scores of the `chosen` pairs. The cross-encoder reads those in doubt."""
        pairs = {name: values[chosen] for name, values in pairs.items()}
        logits, doubtful = np.full(len(pairs["row"]), np.nan), pairs["doubtful"]
        logits[doubtful] = self._read(pairs["sentence"][doubtful], pairs["prompt"][doubtful])
        return cascade.final_scores(pairs, logits, self.fitted)

    def confirms(self, texts: Sequence[str], wording: str) -> np.ndarray:
        """Whether the cross-encoder, if any, finds that each text makes the point on its own."""
        if not (texts and self.fitted.cross_encoder and self.fitted.pairwise):
            return np.ones(len(texts), dtype=bool)
        points = self.points([KeyPoint("", "", "", wording)])
        grids = cascade.signals(Texts.of(texts), self.vectors(texts), points, self.fitted)
        grids["logit"] = np.array(self.logits(texts, wording))[:, None]
        return self.fitted.pairwise.probability(grids)[:, 0] >= self.fitted.even_chance

    def logits(self, texts: Sequence[str], wording: str) -> list[float]:
        """The cross-encoder's, that each text makes the point."""
        return self._read(texts, [self.prompt(wording)] * len(texts))

    def among(self, wordings: Sequence[str]) -> np.ndarray:
        """At [i, j], the probability that wording i makes key point j; 0 unless they are close."""
        grids = self._signals(wordings, wordings)
        cheap = self.fitted.pruning.probability(grids)
        np.fill_diagonal(cheap, 0)
        nearest = np.argsort(np.argsort(-cheap, axis=1, kind="stable"), axis=1) < _NEIGHBOURS
        close = (nearest | nearest.T) & (cheap >= _CLOSE)
        if self.fitted.pairwise is None:
            return cheap * close
        rows, columns = (np.array(wordings, object)[places] for places in np.nonzero(close))
        grids["logit"] = np.zeros(cheap.shape)
        grids["logit"][close] = self._read(rows, map(self.prompt, columns))
        return self.fitted.pairwise.probability(grids) * close

    def same(self, wordings: Sequence[str]) -> np.ndarray:
        """At [i, j], whether the two wordings are one key point."""
        makes, spelled = self.among(wordings), np.array(list(map(str.lower, wordings)), object)
        return (np.minimum(makes, makes.T) >= _SAME) | (spelled[:, None] == spelled)

    def prompt(self, wording: str) -> str:
        return self.fitted.prompt(wording, self.topic, self.sided)

    def already_read(self, prompts: Iterable[str]) -> list[list[dict[str, object]]]:
        """For each prompt, the texts that have a logit, which matching need not score again."""
        by_prompt = defaultdict(list)
        for (text, read), logit in self._logits.items():
            by_prompt[read].append({"sentence": text, "logit": logit})
        return [by_prompt[prompt.lower()] for prompt in prompts]

    def _read(self, texts: Iterable[str], prompts: Iterable[str]) -> list[float]:
        keys = [(text.lower(), prompt.lower()) for text, prompt in zip(texts, prompts, strict=True)]
        if new := [key for key in dict.fromkeys(keys) if key not in self._logits]:
            assert self._cross_encoder
            scored = self._cross_encoder.score([key[0] for key in new], [key[1] for key in new])
            self._logits.update(zip(new, map(float, scored), strict=True))
        return [self._logits[key] for key in keys]


def match_texts(
    texts: Sequence[Sequence[str]],
    key_points: Sequence[KeyPoint],
    matcher: GroupMatcher,
    settings: Matching,
) -> list[list[dict[str, Any]]]:
    """For each text, given as its sentences, its matches, the surest first."""
    owners = [at for at, sentences in enumerate(texts) for _ in sentences]
    matches: list[dict[str, dict[str, Any]]] = [{} for _ in texts]
    if owners and key_points:
        ordered = sorted(key_points, key=lambda point: point.key_point_id)
        spaced = [" ".join(sentence.split()) for sentences in texts for sentence in sentences]
        scores = matcher.scores(pairs := matcher.pairs(spaced, ordered, settings))
        for at in np.argsort(-scores, kind="stable")[: (scores >= settings.least_score).sum()]:
            _, _, point_id, wording, *_ = ordered[pairs["column"][at]]
            match = {"key_point_id": point_id, "key_point": wording, "score": scores[at]}
            match["sentence"] = pairs["sentence"][at]
            matches[owners[pairs["row"][at]]].setdefault(point_id, match)
    return [list(own.values()) for own in matches]


def _as_stored(vectors: np.ndarray) -> np.ndarray:
    return vectors.astype(np.float16).astype(np.float32)
