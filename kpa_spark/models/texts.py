"""Whole texts matched to key points in one process, by the rules of a run."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from kpa_spark.config import Settings
from kpa_spark.models.judge import Judge
from kpa_spark.models.key_point import KeyPoint
from kpa_spark.models.pruning import Points, in_doubt, surviving_pairs
from kpa_spark.text.sentences import split, whole
from kpa_spark.text.tokens import stems


def match_texts(
    texts: Sequence[str], key_points: Sequence[KeyPoint], judge: Judge, settings: Settings
) -> list[list[dict[str, Any]]]:
    """For each text its matches, the surest first."""
    cut = split if settings.text.split else whole
    rows = [
        (at, " ".join(found.sentence.split()))
        for at, text in enumerate(texts)
        for found in cut(text)
    ]
    matches: list[list[dict[str, Any]]] = [[] for _ in texts]
    if not rows or not key_points:
        return matches
    wordings = dict(sorted((point.key_point_id, point.key_point) for point in key_points))
    pairs = _scored(
        pd.DataFrame(rows, columns=["sentence_id", "sentence"]), wordings, judge, settings
    )
    accepted = pairs[pairs["score"] >= settings.matching.least_score]
    best = accepted.sort_values("score", ascending=False, kind="stable")
    for pair in best.drop_duplicates(["sentence_id", "key_point_id"]).to_dict("records"):
        fields = {name: pair[name] for name in ("key_point_id", "score", "sentence")}
        matches[pair["sentence_id"]].append(fields | {"key_point": pair["prompt"]})
    return matches


def _scored(
    sentences: pd.DataFrame, wordings: dict[str, str], judge: Judge, settings: Settings
) -> pd.DataFrame:
    def vectors(texts: list[str]) -> np.ndarray:
        """Rounded as a run stores them."""
        return judge.vectors(texts).astype(np.float16).astype(np.float32)

    matcher, own = judge.matcher, list(wordings.values())
    points = Points(
        judge.sided, np.array(list(wordings)), np.array(own), list(map(stems, own)), vectors(own)
    )
    sentences = sentences.assign(stems=sentences["sentence"].map(stems))
    found = vectors(list(sentences["sentence"]))
    groups = [(np.arange(len(sentences)), points)]
    pairs = surviving_pairs(sentences, found, groups, matcher.pruning, settings.matching)
    cheap = matcher.encoder.blend()
    scores = cheap.probability(pairs)
    if matcher.cross_encoder and matcher.blend:
        is_read = in_doubt(pairs, cheap, settings.matching).to_numpy()
        doubtful = pairs[is_read]
        logits = judge.read(list(zip(doubtful["sentence"], doubtful["prompt"], strict=True)))
        scores[is_read] = matcher.blend.probability(doubtful.assign(logit=logits))
    return pairs.assign(score=scores.round(6))
