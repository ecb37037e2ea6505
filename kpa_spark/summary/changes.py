"""What has changed in the summary since the previous run."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from kpa_spark.schema import CHANGES, POINT, SUMMARY

# A share rises or falls if it moves by this many points, or by this part of itself.
_POINTS, _PART = 0.01, 0.1


def changed_points(summary: DataFrame, earlier: DataFrame) -> DataFrame:
    """`CHANGES`: each key point of either run, as new, rising, falling, steady or gone."""
    columns = [*POINT, "key_point", "count", "share"]
    before = earlier.select(*columns).toDF(*POINT, "wording", "previous_count", "previous_share")
    shift = F.round(F.col("share") - F.col("previous_share"), 6)
    least = F.least(F.greatest(_PART * F.col("previous_share"), F.lit(1e-6)), F.lit(_POINTS))
    change = (
        F.when(F.col("wording").isNull(), "new")
        .when(F.col("key_point").isNull(), "gone")
        .when(F.abs(shift) < least, "steady")
        .otherwise(F.when(shift > 0, "rising").otherwise("falling"))
    )
    both = summary.select(*columns).join(before, POINT, "full").fillna(0)
    named = both.withColumns({"change": change, "key_point": F.coalesce("key_point", "wording")})
    return named.select(*CHANGES)


def with_earlier_sources(summary: DataFrame, earlier: DataFrame) -> DataFrame:
    """A key point that was carried over still names the argument that it was taken from."""
    sources = earlier.select(*POINT, F.col("source_arg_id").alias("earlier"))
    source = F.coalesce("source_arg_id", "earlier")
    return summary.join(sources, POINT, "left").withColumn("source_arg_id", source).select(*SUMMARY)
