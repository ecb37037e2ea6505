"""Keep the few key points that each sentence could match."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
from pyspark.sql import Column, DataFrame, GroupedData
from pyspark.sql import functions as F

from kpa_spark.config import Matching
from kpa_spark.matching.cascade import PAIR_COLUMNS, Points, surviving_pairs
from kpa_spark.matching.matcher import Matcher
from kpa_spark.matching.signals import Texts
from kpa_spark.schema import GROUP
from kpa_spark.spark.partitions import ROWS_PER_TASK
from kpa_spark.spark.worker import unpack

# With their vectors, so many take about 200 MB in each Python worker.
MOST_BROADCAST = 100_000


def prune(
    encoded: DataFrame, key_points: DataFrame, matcher: Matcher, settings: Matching
) -> DataFrame:
    """The surviving pairs. `key_points` has `stems` and a `vector`, as `encoded` has."""
    key_points = key_points.select(*GROUP, "key_point_id", "key_point", "prompt", "stems", "vector")
    sentences = encoded.select(*GROUP, "sentence_id", "sentence", "stems", "vector")
    by = _map_side if key_points.count() <= MOST_BROADCAST else _by_shuffle
    return by(sentences, key_points, matcher, settings)


def count_possible(encoded: DataFrame, key_points: DataFrame) -> int:
    points = key_points.groupBy(*GROUP).agg(F.count("*").alias("points"))
    both = encoded.groupBy(*GROUP).count().join(points, GROUP, "inner")
    return both.agg(F.sum(F.col("count") * F.col("points"))).collect()[0][0] or 0


def _map_side(
    sentences: DataFrame, key_points: DataFrame, matcher: Matcher, settings: Matching
) -> DataFrame:
    rows = sorted(key_points.collect(), key=lambda row: row[:2])
    by_group = {key: _points(own) for key, own in groupby(rows, lambda row: row[:2])}
    shared = sentences.sparkSession.sparkContext.broadcast(by_group)

    def survivors(batches: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        for batch in batches:
            members = batch.groupby(GROUP).indices.items()
            groups = [(rows, shared.value[key]) for key, rows in members if key in shared.value]
            if groups:
                yield surviving_pairs(batch, unpack(batch["vector"]), groups, matcher, settings)

    return sentences.mapInPandas(survivors, PAIR_COLUMNS)  # type: ignore[arg-type]


def _by_shuffle(
    sentences: DataFrame, key_points: DataFrame, matcher: Matcher, settings: Matching
) -> DataFrame:
    """A large group is cut into pieces, each of which gets a copy of its key points."""
    piece = F.pmod(F.xxhash64("sentence_id"), "pieces").alias("piece")
    copies = F.explode(F.sequence(F.lit(0).cast("long"), F.col("pieces") - 1)).alias("piece")

    def in_pieces(table: DataFrame, column: Column) -> GroupedData:
        sizes = sentences.groupBy(*GROUP).agg(F.ceil(F.count("*") / ROWS_PER_TASK).alias("pieces"))
        cut = table.join(sizes, GROUP, "inner").select(*table.columns, column)
        # Renamed, the two sides share no column that Spark could take for a self-join's.
        return cut.toDF(*cut.columns).groupBy(*GROUP, "piece")

    left, right = in_pieces(sentences, piece), in_pieces(key_points, copies)

    def survivors(rows: pd.DataFrame, points: pd.DataFrame) -> pd.DataFrame:
        if rows.empty or points.empty:
            return pd.DataFrame()
        groups = [(np.arange(len(rows)), _points(points.itertuples()))]
        return surviving_pairs(rows, unpack(rows["vector"]), groups, matcher, settings)

    return left.cogroup(right).applyInPandas(survivors, PAIR_COLUMNS)


def _points(group: Iterable[Any]) -> Points:
    rows = sorted(group, key=lambda row: row.key_point_id)
    return Points(
        bool(rows[0].stance),
        np.array([row.key_point_id for row in rows], dtype=object),
        np.array([row.prompt for row in rows], dtype=object),
        Texts([row.key_point for row in rows], [frozenset(row.stems) for row in rows]),
        unpack(row.vector for row in rows),
    )
