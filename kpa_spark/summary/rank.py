"""Count the arguments behind each key point, and rank the key points of each group.

The tables that come to the driver grow with the number of key points, not with the corpus.
"""

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from kpa_spark.config import Selection
from kpa_spark.schema import GROUP, POINT
from kpa_spark.selection.choose import least_points
from kpa_spark.selection.hierarchy import ancestors
from kpa_spark.spark.tables import small_table
from kpa_spark.summary.intervals import wilson

_DEFAULT_MIN_COUNT = 2


def to_pandas(table: DataFrame) -> pd.DataFrame:
    return pd.DataFrame(table.collect(), columns=table.columns)


def count_by(table: DataFrame, keys: list[str]) -> pd.DataFrame:
    """The arguments and the distinct texts for each value of `keys`."""
    counted = table.groupBy(*keys).agg(
        F.count("*").alias("count"), F.count_distinct("text_id").alias("distinct_count")
    )
    return to_pandas(counted).astype({"count": "int64", "distinct_count": "int64"})


def supported(
    key_points: pd.DataFrame, accepted: DataFrame, settings: Selection
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The key points with their counts, and apart from them the generated ones with too few."""
    points = key_points.drop(columns=["count", "distinct_count"], errors="ignore")
    points = points.merge(count_by(accepted, POINT), on=POINT, how="left")
    points = points.fillna({"count": 0, "distinct_count": 0})
    points = points.astype({"count": "int64", "distinct_count": "int64"})
    points = points.sort_values(["distinct_count", "key_point_id"], ascending=[False, True])
    if settings.min_count:
        enough = points["count"] >= settings.min_count
    else:
        needed = points.groupby(GROUP).cumcount() < least_points(settings)
        enough = points["distinct_count"] >= needed.map({True: 1, False: _DEFAULT_MIN_COUNT})
    stays = enough | points["source_arg_id"].isna()
    return points[stays], points[~stays]


def without(table: DataFrame, dropped: pd.DataFrame) -> DataFrame:
    """Less the rows of these key points."""
    if dropped.empty:
        return table
    schema = "topic string, stance string, key_point_id string"
    rows = small_table(table.sparkSession, dropped[POINT].to_numpy().tolist(), schema)
    return table.join(F.broadcast(rows), POINT, "anti")


def coverage(arguments: DataFrame, matches: DataFrame) -> pd.DataFrame:
    """For each topic and stance, its arguments, the non-answers among them, and those matched."""
    answer = ~F.col("non_answer")
    matched = matches.select("arg_id", F.lit(True).alias("matched")).distinct()
    groups = (
        arguments.join(matched, "arg_id", "left")
        .groupBy(*GROUP)
        .agg(
            F.count("*").alias("arguments"),
            F.count("matched").alias("matched"),
            F.round(F.count("matched") / F.greatest(F.count_if(answer), F.lit(1)), 6).alias(
                "coverage"
            ),
            F.count_distinct(F.when(answer, F.col("text_id"))).alias("distinct_texts"),
            F.sum(F.col("stance_inferred").cast("int")).alias("stances_inferred"),
            F.count_if("non_answer").alias("non_answers"),
        )
    )
    return to_pandas(groups).sort_values(GROUP, ascending=[True, False])


def rank(
    points: pd.DataFrame,
    matches: DataFrame,
    groups: pd.DataFrame,
    rank_by: str,
    estimates: pd.DataFrame | None = None,
) -> pd.DataFrame:
    summary = _with_subtrees(points, matches).merge(groups, on=GROUP)
    summary["answers"] = (summary["arguments"] - summary["non_answers"]).clip(lower=1)
    summary = _counted(summary) if estimates is None else _estimated(summary, estimates)
    order = ["count", "distinct_count"] if rank_by == "count" else ["distinct_count", "count"]
    summary = summary.sort_values(
        [*GROUP, *order, "key_point", "key_point_id"],
        ascending=[True, False, False, False, True, True],
    )
    return summary.assign(
        rank=summary.groupby(GROUP).cumcount() + 1,
        distinct_share=summary["distinct_count"] / summary["distinct_texts"].clip(lower=1),
        stance_inferred=summary["stances_inferred"] > 0,
    ).round(6)


def _counted(summary: pd.DataFrame) -> pd.DataFrame:
    low, high = wilson(summary["count"], summary["answers"])
    share = summary["count"] / summary["answers"]
    return summary.assign(share=share, share_low=low, share_high=high, estimated=False)


def _estimated(summary: pd.DataFrame, estimates: pd.DataFrame) -> pd.DataFrame:
    summary = summary.merge(estimates, on=POINT, how="left")
    share, low, high = (
        (summary[name].astype(float).fillna(0) / summary["answers"]).clip(0, 1)
        for name in ("estimate", "low", "high")
    )
    count = (share * summary["answers"]).round().astype("int64")
    # The counts that come of the matches move with the estimate.
    distinct = summary["distinct_count"] * count / summary["count"].clip(lower=1)
    return summary.assign(
        subtree_count=(summary["subtree_count"] + count - summary["count"]).clip(
            count, summary["answers"]
        ),
        distinct_count=distinct.where(summary["count"] > 0, count).round().astype("int64"),
        count=count,
        share=share,
        share_low=low,
        share_high=high,
        estimated=True,
    )


def _with_subtrees(points: pd.DataFrame, matches: DataFrame) -> pd.DataFrame:
    """Add `subtree_count`: the arguments that match a point or any below it, each once."""
    parents: dict[tuple[str, ...], str] = {}
    lineage = []
    for (topic, stance), rows in points.groupby(GROUP):
        links = dict(zip(rows["key_point_id"], rows["parent_id"], strict=True))
        for point, above in ancestors(links).items():
            parents |= {(str(topic), str(stance), point): parent for parent in above[:1]}
            lineage += [(topic, stance, point, root) for root in [point, *above]]
    subtrees = {}
    if with_children := {(*key[:2], parent) for key, parent in parents.items()}:
        needed = [link for link in lineage if (*link[:2], link[3]) in with_children]
        schema = "topic string, stance string, key_point_id string, root string"
        below = matches.join(F.broadcast(small_table(matches.sparkSession, needed, schema)), POINT)
        counted = below.groupBy(*GROUP, "root").agg(F.count_distinct("arg_id")).collect()
        subtrees = {tuple(row[:3]): row[3] for row in counted}
    keys = list(points[POINT].itertuples(index=False, name=None))
    return points.assign(
        parent_id=[parents.get(key) for key in keys],
        subtree_count=list(map(subtrees.get, keys, points["count"])),
    )
