"""Count the arguments behind each key point, and rank the key points of each group."""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from kpa_spark.config import Output
from kpa_spark.matching.score import Scored
from kpa_spark.schema import COVERAGE, GROUP, POINT, SUMMARY
from kpa_spark.summary.intervals import wilson
from kpa_spark.summary.quotes import Forms, with_quotes


def count_by(table: DataFrame, keys: list[str]) -> DataFrame:
    """The arguments and the distinct texts for each value of `keys`."""
    distinct = F.count_distinct("text_id").alias("distinct_count")
    return table.groupBy(*keys).agg(F.count("*").alias("count"), distinct)


def with_weights(matches: DataFrame, arguments: DataFrame) -> DataFrame:
    return matches.join(arguments.select("arg_id", "weight"), "arg_id", "inner")


def supported(
    key_points: DataFrame, scored: Scored, min_count: int | None
) -> tuple[DataFrame, Scored]:
    """The key points with their counts, and the scores, less generated points with too few.

    Selection has dropped those that the sample does not support. These go without a new matching.
    """
    points = key_points.join(count_by(scored.matches, POINT), POINT, "left")
    points = points.fillna(0, ["count", "distinct_count"])
    least = 1 if min_count is None else min_count
    weak = F.col("source_arg_id").isNotNull() & (F.col("count") < least)
    gone = F.collect_set(F.when(weak, F.col("key_point_id"))).over(Window.partitionBy(*GROUP))
    kept = points.withColumn("ancestors", F.array_except("ancestors", gone)).where(~weak)
    scores, matches = (table.join(points.where(weak), POINT, "anti") for table in scored[:2])
    return kept, scored._replace(scores=scores, matches=matches if min_count else scored.matches)


def coverage(arguments: DataFrame, matches: DataFrame) -> DataFrame:
    """`COVERAGE`: each group's arguments, the non-answers among them, and those matched."""
    matched = matches.groupBy(*GROUP).agg(F.count_distinct("arg_id").alias("matched"))
    groups = _sizes(arguments).join(matched, GROUP, "left").fillna(0)
    share = F.round(F.col("matched") / F.col("answers"), 6)
    return groups.withColumn("coverage", share).select(*COVERAGE)


def rank(
    points: DataFrame,
    scored: Scored,
    arguments: DataFrame,
    settings: Output,
    forms: Forms,
    weighted: bool = False,
) -> DataFrame:
    """`SUMMARY`, without warrants, from the key points that are `supported`."""
    table = with_quotes(
        _with_subtrees(points, scored.matches), scored.matches, settings.quotes, forms
    )
    table = table.join(_sizes(arguments), GROUP, "inner").withColumn("matched", F.col("count"))
    table = _counted(table) if scored.estimates is None else _estimated(table, scored.estimates)
    if weighted:
        table = _weighted(table, with_weights(scored.matches, arguments), scored.estimates is None)
    else:
        table = table.withColumns(dict.fromkeys(("weighted_count", "weighted_share"), F.lit(None)))
    counts = ["weighted_count"] * weighted + ["count", "distinct_count"]
    counts = counts if settings.rank_by == "count" else counts[::-1]
    order = Window.partitionBy(*GROUP).orderBy(*map(F.desc, counts), "key_point", "key_point_id")
    columns = {
        "rank": F.row_number().over(order),
        "distinct_share": F.col("distinct_count") / F.greatest("distinct_texts", F.lit(1)),
        "estimated": F.lit(scored.estimates is not None),
        "base": F.col("arguments") - F.col("non_answers"),
        "parent_id": F.get("ancestors", 0),
        "stance_inferred": F.col("stances_inferred") > 0,
    } | {name: F.lit(None) for name in SUMMARY if name.startswith("warrant")}
    typed = (
        (F.bround(name, 6) if kind == "double" else F.col(name)).cast(kind).alias(name)
        for name, kind in SUMMARY.items()
    )
    return table.withColumns(columns).select(*typed)


def _sizes(arguments: DataFrame) -> DataFrame:
    """A share is of a group's `answers`."""
    answer = ~F.col("non_answer")
    weight = F.when(answer, F.col("weight"))
    return arguments.groupBy(*GROUP).agg(
        F.count("*").alias("arguments"),
        F.greatest(F.count_if(answer), F.lit(1)).alias("answers"),
        F.count_distinct(F.when(answer, F.col("text_id"))).alias("distinct_texts"),
        F.count_if("stance_inferred").alias("stances_inferred"),
        F.count_if("non_answer").alias("non_answers"),
        F.round(F.sum(weight), 6).alias("weighted_answers"),
        F.round(F.try_divide(F.sum(weight) ** 2, F.sum(weight**2)), 6).alias("effective_size"),
    )


def _weighted(table: DataFrame, matches: DataFrame, is_counted: bool) -> DataFrame:
    """The interval becomes the weighted share's, on Kish's effective sample size."""
    sums = matches.groupBy(*POINT).agg(F.sum("weight").alias("weights"))
    total, size = F.col("weighted_answers"), F.col("effective_size")
    # Under a budget, it moves as the plain count does.
    moved = F.try_divide(F.col("weights") * F.col("count"), F.col("matched"))
    count = F.least(F.coalesce(moved, F.col("share") * total, F.lit(0.0)), total)
    table = table.join(sums, POINT, "left").withColumn("weighted_count", count)
    share = F.coalesce(F.try_divide("weighted_count", total), F.lit(0.0))
    table = table.withColumn("weighted_share", share)
    share, shift = F.col("weighted_share"), F.col("weighted_share") - F.col("share")
    low, high = (
        wilson(share * size, size)
        if is_counted
        else (F.col("share_low") + shift, F.col("share_high") + shift)
    )
    # Where every weight is 0, the ends are null, and so become 0 and 1.
    ends = {"share_low": F.greatest(low, F.lit(0.0)), "share_high": F.least(high, F.lit(1.0))}
    return table.withColumns(ends)


def _counted(table: DataFrame) -> DataFrame:
    count, answers = F.col("count"), F.col("answers")
    low, high = wilson(count, answers)
    return table.withColumns({"share": count / answers, "share_low": low, "share_high": high})


def _estimated(table: DataFrame, estimates: DataFrame) -> DataFrame:
    def clip(value: Column, low: Column, high: Column) -> Column:
        return F.least(F.greatest(value, low), high)

    answers, matched = F.col("answers"), F.col("count")
    share, low, high = (
        clip(F.col(name) / answers, F.lit(0), F.lit(1)) for name in ("estimate", "low", "high")
    )
    count = F.bround(share * answers)
    # The counts that come of the matches move with the estimate.
    distinct = F.when(matched > 0, F.col("distinct_count") * count / matched).otherwise(count)
    subtree = clip(F.col("subtree_count") + count - matched, count, answers)
    return table.join(estimates, POINT, "left").withColumns(
        {"count": count, "distinct_count": F.bround(distinct), "subtree_count": subtree}
        | {"share": share, "share_low": low, "share_high": high}
    )


def _with_subtrees(points: DataFrame, matches: DataFrame) -> DataFrame:
    """Add `subtree_count`: the arguments that match a point or any below it, each once."""
    below = points.select(*POINT, F.explode("ancestors").alias("root"))
    roots = below.select(*GROUP, F.col("root").alias("key_point_id"), "root").distinct()
    subtrees = (
        matches.join(below.union(roots), POINT, "inner")
        .groupBy(*GROUP, F.col("root").alias("key_point_id"))
        .agg(F.count_distinct("arg_id").alias("subtree_count"))
    )
    table = points.join(subtrees, POINT, "left")
    return table.withColumn("subtree_count", F.coalesce("subtree_count", "count"))
