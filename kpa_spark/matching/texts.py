"""Whole texts matched to key points in one process, by the rules of a run."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from kpa_spark.config import Settings
from kpa_spark.matching.cascade import Points, surviving_pairs
from kpa_spark.matching.local import Judge
from kpa_spark.matching.signals import Texts
from kpa_spark.prepare.text.splitting import Sentence
from kpa_spark.prepare.text.tokens import stems
from kpa_spark.schema import KeyPoint


def match_texts(
    texts: Sequence[Sequence[Sentence]],
    key_points: Sequence[KeyPoint],
    judge: Judge,
    settings: Settings,
) -> list[list[dict[str, Any]]]:
    """For each text, given as its sentences, its matches, the surest first."""
    rows = [
        (at, " ".join(found.sentence.split())) for at, each in enumerate(texts) for found in each
    ]
    matches: list[list[dict[str, Any]]] = [[] for _ in texts]
    if not rows or not key_points:
        return matches
    ordered = sorted(key_points, key=lambda point: point.key_point_id)
    pairs = _scored(
        pd.DataFrame(rows, columns=["sentence_id", "sentence"]), ordered, judge, settings
    )
    accepted = pairs[pairs["score"] >= settings.matching.least_score]
    best = accepted.sort_values("score", ascending=False, kind="stable")
    for pair in best.drop_duplicates(["sentence_id", "key_point_id"]).to_dict("records"):
        fields = {name: pair[name] for name in ("key_point_id", "score", "sentence")}
        matches[pair["sentence_id"]].append(fields | {"key_point": pair["prompt"]})
    return matches


def _scored(
    sentences: pd.DataFrame, key_points: list[KeyPoint], judge: Judge, settings: Settings
) -> pd.DataFrame:
    def as_stored(vectors: np.ndarray) -> np.ndarray:
        return vectors.astype(np.float16).astype(np.float32)

    matcher, wordings = judge.matcher, [point.key_point for point in key_points]
    points = Points(
        judge.sided,
        np.array([point.key_point_id for point in key_points]),
        np.array(wordings),
        Texts.of(wordings),
        as_stored(judge.point_vectors(key_points)),
    )
    sentences = sentences.assign(stems=sentences["sentence"].map(stems))
    found = as_stored(judge.vectors(list(sentences["sentence"])))
    groups = [(np.arange(len(sentences)), points)]
    pairs = surviving_pairs(sentences, found, groups, matcher, settings.matching)
    scores = matcher.cheap.probability(pairs)
    if matcher.cross_encoder and matcher.blend:
        is_read = matcher.in_doubt(pairs, settings.matching).to_numpy()
        doubtful = pairs[is_read]
        logits = judge.read(list(zip(doubtful["sentence"], doubtful["prompt"], strict=True)))
        scores[is_read] = matcher.blend.probability(doubtful.assign(logit=logits))
    return pairs.assign(score=scores.round(6))
