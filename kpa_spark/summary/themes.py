"""Count the arguments under each theme. One that makes several of its key points counts once."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from kpa_spark.schema import GROUP, POINT


def theme_counts(points: DataFrame, matches: DataFrame) -> DataFrame:
    """For each theme, the number of its `theme_arguments` and of their `theme_matches`."""
    themed = matches.join(points.select(*POINT, "theme").dropna(), POINT, "inner")
    return themed.groupBy(*GROUP, "theme").agg(
        F.count_distinct("arg_id").alias("theme_arguments"), F.count("*").alias("theme_matches")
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
        rows.append((first["topic"], first["stance"], theme, count, round(count / answers, 6)))
    return sorted(rows, key=lambda row: -row[3])
