"""Count the arguments under each theme. One that makes several of its key points counts once."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from kpa_spark.schema import GROUP, POINT


def theme_counts(points: DataFrame, matches: DataFrame) -> DataFrame:
    """For each theme: its `theme_arguments`, their `theme_matches` and any `theme_weight`."""
    themed = matches.join(points.select(*POINT, "theme").dropna(), POINT, "inner")
    weight = F.col("weight") if "weight" in matches.columns else F.lit(None).cast("double")
    once = themed.groupBy(*GROUP, "theme", "arg_id", weight.alias("weight")).count()
    return once.groupBy(*GROUP, "theme").agg(
        F.count("*").alias("theme_arguments"),
        F.sum("count").alias("theme_matches"),
        F.sum("weight").alias("theme_weight"),
    )


def theme_rows(points: Sequence[Mapping[str, Any]]) -> list[tuple[Any, ...]]:
    """A group's rows of `THEMES`, the largest first.

    Each of the `points` is a row of the summary, with its group's coverage and its theme's counts.
    """
    under, rows = defaultdict(list), []
    for point in (point for point in points if point["theme"]):
        under[point["theme"]].append(point)
    for theme, own in under.items():
        first, counts = own[0], [point["count"] for point in own]
        answers = max(1, first["arguments"] - first["non_answers"])
        # Under a budget the points' counts are estimates, and the theme's count moves with them.
        once = (first["theme_arguments"] or 1) / (first["theme_matches"] or 1)
        count = min(max(round(once * sum(counts)), *counts), answers)
        weighted = None
        if total := first.get("weighted_answers"):
            moved = (first["theme_weight"] or 0) * count / (first["theme_arguments"] or 1)
            weighted = round(min(1, moved / total), 6)
        share = round(count / answers, 6)
        rows.append((first["topic"], first["stance"], theme, count, share, weighted))
    return sorted(rows, key=lambda row: (-(row[5] or 0), -row[3]))
