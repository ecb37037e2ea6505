"""Keep the few key points that each sentence could match."""

from collections.abc import Iterator

import pandas as pd
from pyspark.sql import Column, DataFrame, GroupedData
from pyspark.sql import functions as F

from kpa_spark.config import Matching
from kpa_spark.models.blend import Blend
from kpa_spark.models.pruning import PAIR_COLUMNS, Points
from kpa_spark.stages.partitions import ROWS_PER_TASK
from kpa_spark.stages.rank import GROUP, to_pandas
from kpa_spark.stages.worker import unpack

# With their vectors, so many take about 200 MB in each Python worker.
MOST_BROADCAST = 100_000


def prune(encoded: DataFrame, key_points: DataFrame, blend: Blend, settings: Matching) -> DataFrame:
    """The surviving pairs. `key_points` has `stems` and a `vector`, as `encoded` has."""
    key_points = key_points.select(*GROUP, "key_point_id", "prompt", "stems", "vector")
    sentences = encoded.select(*GROUP, "sentence_id", "sentence", "stems", "vector")
    by = _map_side if key_points.count() <= MOST_BROADCAST else _by_shuffle
    return by(sentences, key_points, blend, settings)


def count_possible(encoded: DataFrame, key_points: DataFrame) -> int:
    points = key_points.groupBy(*GROUP).agg(F.count("*").alias("points"))
    both = encoded.groupBy(*GROUP).count().join(points, GROUP, "inner")
    return both.agg(F.sum(F.col("count") * F.col("points"))).collect()[0][0] or 0


def _map_side(
    sentences: DataFrame, key_points: DataFrame, blend: Blend, settings: Matching
) -> DataFrame:
    groups = {key: _points(rows) for key, rows in to_pandas(key_points).groupby(GROUP)}
    shared = sentences.sparkSession.sparkContext.broadcast(groups)

    def survivors(batches: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        for batch in batches:
            found = [
                pairs
                for key, rows in batch.groupby(GROUP)
                if key in shared.value
                for pairs in shared.value[key].pairs(rows, unpack(rows["vector"]), blend, settings)
            ]
            if found:
                yield pd.concat(found)

    return sentences.mapInPandas(survivors, PAIR_COLUMNS)  # type: ignore[arg-type]


def _by_shuffle(
    sentences: DataFrame, key_points: DataFrame, blend: Blend, settings: Matching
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
        return pd.concat(_points(points).pairs(rows, unpack(rows["vector"]), blend, settings))

    return left.cogroup(right).applyInPandas(survivors, PAIR_COLUMNS)


def _points(rows: pd.DataFrame) -> Points:
    rows = rows.sort_values("key_point_id")
    return Points(
        bool(rows["stance"].iloc[0]),
        rows["key_point_id"].to_numpy(),
        rows["prompt"].to_numpy(),
        list(map(frozenset, rows["stems"])),
        unpack(rows["vector"]),
    )
