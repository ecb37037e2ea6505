"""Keep the few key points that each sentence could match, map-side."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame

from kpa_spark.config import Matching
from kpa_spark.models.blend import Blend, rivals
from kpa_spark.stages.worker import unpack
from kpa_spark.text.tokens import overlaps

_PAIR = (
    "sentence_id string, sentence string, key_point_id string, prompt string, "
    "cosine double, rival double, overlap double"
)
# Beyond a sentence's best key point, one this unlikely is not worth a model call.
_HOPELESS = 0.1


@dataclass(frozen=True)
class _Group:
    ids: np.ndarray
    prompts: np.ndarray
    stems: list[frozenset[str]]
    vectors: np.ndarray


def prune(
    encoded: DataFrame, key_points: pd.DataFrame, blend: Blend, settings: Matching
) -> DataFrame:
    """The surviving pairs. `key_points` has `stems` and a `vector`, as `encoded` has."""
    groups = {
        key: _Group(
            rows["key_point_id"].to_numpy(),
            rows["prompt"].to_numpy(),
            [frozenset(stems) for stems in rows["stems"]],
            unpack(rows["vector"]),
        )
        for key, rows in key_points.sort_values("key_point_id").groupby(["topic", "stance"])
    }
    shared = encoded.sparkSession.sparkContext.broadcast(groups)

    def survivors(batches: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        for batch in batches:
            for key, sentences in batch.groupby(["topic", "stance"]):
                if key in shared.value:
                    yield _pairs(sentences, shared.value[key], blend, settings)

    return encoded.mapInPandas(survivors, _PAIR)  # type: ignore[arg-type]


def count_possible(encoded: DataFrame, key_points: pd.DataFrame) -> int:
    points = key_points.groupby(["topic", "stance"]).size().to_dict()
    sentences = encoded.groupBy("topic", "stance").count().collect()
    return sum(count * points.get((topic, stance), 0) for topic, stance, count in sentences)


def _pairs(
    sentences: pd.DataFrame, group: _Group, blend: Blend, settings: Matching
) -> pd.DataFrame:
    cosines = unpack(sentences["vector"]) @ group.vectors.T
    signals = {
        "cosine": cosines,
        "rival": rivals(cosines, sided=bool(sentences["stance"].iloc[0])),
        "overlap": overlaps([frozenset(stems) for stems in sentences["stems"]], group.stems),
    }
    rows, columns = np.nonzero(_survives(signals, blend, settings))
    return pd.DataFrame(
        {
            "sentence_id": sentences["sentence_id"].to_numpy()[rows],
            "sentence": sentences["sentence"].to_numpy()[rows],
            "key_point_id": group.ids[columns],
            "prompt": group.prompts[columns],
            **{name: values[rows, columns].astype(float) for name, values in signals.items()},
        }
    )


def _survives(signals: dict[str, np.ndarray], blend: Blend, settings: Matching) -> np.ndarray:
    by_overlap = settings.pruning == "overlap"
    scores = signals["overlap"] if by_overlap else blend.probability(signals)
    if settings.pruning == "none":
        return np.ones(scores.shape, dtype=bool)
    place = np.argsort(np.argsort(-scores, axis=1, kind="stable"), axis=1)
    likely = scores > 0 if by_overlap else (place == 0) | (scores >= _HOPELESS)
    return likely & (place < settings.top_k)
