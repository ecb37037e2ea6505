"""What has changed in the summary since the previous run."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from kpa_spark.schema import CHANGES, POINT, SUMMARY
from kpa_spark.summary.intervals import difference_interval, wilson

_NOW = ["key_point", "count", "base", "share", "share_low", "share_high"]
_THEN = [f"previous_{name}" for name in ("wording", "count", "base", "share", "low", "high")]


def changed_points(summary: DataFrame, earlier: DataFrame, weighted: bool) -> DataFrame:
    """`CHANGES`: each key point of either run. Shares are `weighted` only if both runs' are."""
    now, then = _shares(summary, weighted), _shares(earlier, weighted).toDF(*POINT, *_THEN)
    both = now.join(then, POINT, "full")
    low, high = difference_interval(*(list(map(F.col, own[3:])) for own in (_NOW, _THEN)))
    change = (
        F.when(F.col("previous_wording").isNull(), "new")
        .when(F.col("key_point").isNull(), "gone")
        .when(_plain("key_point") != _plain("previous_wording"), "reworded")
        .when(low > 0, "rising")
        .when(high < 0, "falling")
        .otherwise("steady")
    )
    shifts = {"": F.col("share") - F.col("previous_share"), "_low": low, "_high": high}
    is_same = F.col("change") != "reworded"
    found = both.withColumn("change", change).withColumns(
        {f"difference{end}": F.when(is_same, F.round(own, 6)) for end, own in shifts.items()}
        | {"key_point": F.coalesce("key_point", "previous_wording")}
    )
    return found.fillna(0, ["count", "previous_count", "share", "previous_share"]).select(*CHANGES)


def _shares(summary: DataFrame, weighted: bool) -> DataFrame:
    # An earlier release did not note the base.
    base = F.coalesce("base", F.round(F.try_divide("count", "share")).cast("long"))
    table = summary.withColumn("base", base)
    if weighted:
        return table.withColumn("share", F.col("weighted_share")).select(*POINT, *_NOW)
    ends = zip(_NOW[-2:], wilson(F.col("count"), F.greatest("base", F.lit(1))), strict=True)
    is_plain = F.col("weighted_share").isNull()
    plain = {name: F.when(is_plain, F.col(name)).otherwise(F.round(own, 6)) for name, own in ends}
    return table.withColumns(plain).select(*POINT, *_NOW)


def _plain(wording: str) -> Column:
    return F.regexp_replace(F.lower(wording), r"[^\p{L}\p{N}]+", "")


def with_earlier_sources(summary: DataFrame, earlier: DataFrame) -> DataFrame:
    """A key point that was carried over still names the argument that it was taken from."""
    sources = earlier.select(*POINT, F.col("source_arg_id").alias("earlier"))
    source = F.coalesce("source_arg_id", "earlier")
    return summary.join(sources, POINT, "left").withColumn("source_arg_id", source).select(*SUMMARY)
