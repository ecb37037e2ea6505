"""Count the arguments behind each key point, and rank the key points of each group.

The tables that come to the driver grow with the number of key points, not with the corpus.
"""

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from kpa_spark.config import Selection
from kpa_spark.models.hierarchy import ancestors
from kpa_spark.models.intervals import wilson
from kpa_spark.models.selection import least_points

GROUP = ["topic", "stance"]
POINT = [*GROUP, "key_point_id"]
_DEFAULT_MIN_COUNT = 2


def to_pandas(table: DataFrame) -> pd.DataFrame:
    return pd.DataFrame(table.collect(), columns=table.columns)


def count_by(table: DataFrame, keys: list[str]) -> pd.DataFrame:
    """The arguments and the distinct texts for each value of `keys`."""
    counted = table.groupBy(*keys).agg(
        F.count("*").alias("count"), F.count_distinct("text_id").alias("distinct_count")
    )
    return to_pandas(counted).astype({"count": "int64", "distinct_count": "int64"})


def supported(key_points: pd.DataFrame, accepted: DataFrame, settings: Selection) -> pd.DataFrame:
    """The key points with their counts, less the generated ones that too few arguments match."""
    points = key_points.merge(count_by(accepted, POINT), on=POINT, how="left")
    points = points.fillna({"count": 0, "distinct_count": 0})
    points = points.astype({"count": "int64", "distinct_count": "int64"})
    points = points.sort_values(["distinct_count", "key_point_id"], ascending=[False, True])
    if settings.min_count:
        enough = points["count"] >= settings.min_count
    else:
        needed = points.groupby(GROUP).cumcount() < least_points(settings)
        enough = points["distinct_count"] >= needed.map({True: 1, False: _DEFAULT_MIN_COUNT})
    return points[enough | points["source_arg_id"].isna()]


def only_for(scores: DataFrame, points: pd.DataFrame) -> DataFrame:
    schema = "topic string, stance string, key_point_id string"
    kept = scores.sparkSession.createDataFrame(points[POINT].to_numpy().tolist(), schema)
    return scores.join(F.broadcast(kept), POINT, "semi")


def coverage(arguments: DataFrame, matches: DataFrame) -> pd.DataFrame:
    """For each topic and stance, how many arguments it has and how many matched a key point."""
    matched = matches.select("arg_id", F.lit(True).alias("matched")).distinct()
    groups = (
        arguments.join(matched, "arg_id", "left")
        .groupBy(*GROUP)
        .agg(
            F.count("*").alias("arguments"),
            F.count("matched").alias("matched"),
            F.round(F.count("matched") / F.count("*"), 6).alias("coverage"),
            F.count_distinct("text_id").alias("distinct_texts"),
            F.sum(F.col("stance_inferred").cast("int")).alias("stances_inferred"),
        )
    )
    return to_pandas(groups).sort_values(GROUP, ascending=[True, False])


def rank(
    points: pd.DataFrame, matches: DataFrame, groups: pd.DataFrame, rank_by: str
) -> pd.DataFrame:
    summary = _with_subtrees(points, matches).merge(groups, on=GROUP)
    order = ["count", "distinct_count"] if rank_by == "count" else ["distinct_count", "count"]
    summary = summary.sort_values(
        [*GROUP, *order, "key_point", "key_point_id"],
        ascending=[True, False, False, False, True, True],
    )
    low, high = wilson(summary["count"], summary["arguments"])
    return summary.assign(
        rank=summary.groupby(GROUP).cumcount() + 1,
        share=summary["count"] / summary["arguments"],
        share_low=low,
        share_high=high,
        distinct_share=summary["distinct_count"] / summary["distinct_texts"],
        stance_inferred=summary["stances_inferred"] > 0,
    ).round(6)


def _with_subtrees(points: pd.DataFrame, matches: DataFrame) -> pd.DataFrame:
    """Add `subtree_count`: the arguments that match a point or any below it, each once."""
    parents: dict[tuple[str, ...], str] = {}
    lineage = []
    for (topic, stance), rows in points.groupby(GROUP):
        links = dict(zip(rows["key_point_id"], rows["parent_id"], strict=True))
        for point, above in ancestors(links).items():
            parents |= {(str(topic), str(stance), point): parent for parent in above[:1]}
            lineage += [(topic, stance, point, root) for root in [point, *above]]
    schema = "topic string, stance string, key_point_id string, root string"
    below = matches.join(F.broadcast(matches.sparkSession.createDataFrame(lineage, schema)), POINT)
    counted = below.groupBy(*GROUP, "root").agg(F.count_distinct("arg_id")).collect()
    subtrees = {tuple(row[:3]): row[3] for row in counted}
    keys = list(points[POINT].itertuples(index=False, name=None))
    return points.assign(
        parent_id=[parents.get(key) for key in keys],
        subtree_count=[subtrees.get(key, 0) for key in keys],
    )
