"""Each key point's share in each subset, and whether that differs from the other subsets."""

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from kpa_spark.schema import COMPARISON, GROUP, POINT, ddl
from kpa_spark.summary.intervals import subset_p_values, wilson

FALSE_DISCOVERY_RATE = 0.05
SUBSET = [*GROUP, "column", "subset"]
# The names of the `_sums` over a subset, and over its matches of one key point.
SIZES = "arguments distinct_texts total squares voices voice_squares"
COUNTS = "count distinct_count weighted_count _ voiced __"
# What a suppressed subset's rows still have.
_SHOWN = [*SUBSET, "key_point_id", "rank", "key_point", "suppressed"]


def compare(
    summary: DataFrame, arguments: DataFrame, matches: DataFrame, columns: list[str], least: int
) -> DataFrame:
    """`COMPARISON`, in order. One task tests it all, since each test is corrected for the others.

    `arguments` have a value in `subsets` for each of the `columns`.
    """
    named = F.explode(F.map_from_arrays(F.array(*map(F.lit, columns)), "subsets"))
    answers = arguments.where("not non_answer").select(
        "arg_id", *GROUP, "text_id", "weight", named.alias("column", "subset")
    )
    made = answers.join(matches.select("arg_id", "key_point_id"), "arg_id", "inner")
    sizes = _sums(answers, SUBSET, SIZES)
    counts = _sums(made, [*SUBSET, "key_point_id"], COUNTS)
    table = summary.select(*POINT, "rank", "key_point").join(sizes, GROUP, "inner")
    table = table.join(counts, [*SUBSET, "key_point_id"], "left").fillna(
        0, ["count", "distinct_count"]
    )

    def tested(rows: pd.DataFrame) -> pd.DataFrame:
        return with_tests(rows, least)[list(COMPARISON)]

    found = table.groupBy(F.lit("all")).applyInPandas(tested, ddl(COMPARISON))
    return found.orderBy("topic", F.desc("stance"), "column", "rank", "subset")


def _sums(rows: DataFrame, keys: list[str], names: str) -> DataFrame:
    """The rows and texts, the rows' weights and their squares, and the same for the texts."""
    weight = F.col("weight")
    texts = rows.groupBy(*keys, "text_id").agg(
        F.count("*").alias("rows"), F.sum(weight).alias("sum"), F.sum(weight**2).alias("squares")
    )
    voice = F.col("sum") / F.col("rows")
    sums = map(F.sum, (F.col("rows"), F.lit(1), F.col("sum"), F.col("squares"), voice, voice**2))
    return texts.groupBy(*keys).agg(*sums).toDF(*keys, *names.split())


def with_tests(table: pd.DataFrame, least: int = 1) -> pd.DataFrame:
    """Add shares, and flag the differences that Benjamini and Hochberg's correction leaves."""
    from scipy.stats import false_discovery_control

    is_weighted = table["total"].notna().any()
    # Copies are not independent voices, so the test counts distinct texts.
    plain = {"total": "arguments", "squares": "arguments", "weighted_count": "count"}
    plain |= {
        "voices": "distinct_texts",
        "voice_squares": "distinct_texts",
        "voiced": "distinct_count",
    }
    sums = table[list(plain if is_weighted else plain.values())].astype(float).fillna(0)
    sums.columns = pd.Index(plain)
    hidden = _suppressed(table, least)
    everyone = sums.groupby([table[name] for name in (*POINT, "column")]).transform("sum")
    (count, size), (others, rest) = _effective(sums), _effective((everyone - sums).round(9))
    p_values = subset_p_values(count, size, count + others, size + rest)
    q_values, testable = np.ones(len(table)), ((size > 0) & (rest > 0) & ~hidden).to_numpy()
    q_values[testable] = false_discovery_control(p_values[testable])
    share, effective = (
        _ratio(sums["weighted_count"], sums["total"]),
        _kish(sums["total"], sums["squares"]),
    )
    low, high = wilson(share * effective, effective)
    direction = np.where(count * rest > others * size, "higher", "lower")
    weighted = {
        "weighted_count": sums["weighted_count"],
        "weighted_share": share,
        "effective_size": effective,
    }
    found = table.assign(
        share=table["count"] / table["arguments"],
        share_low=low.fillna(0).clip(lower=0),
        share_high=high.fillna(1),
        p_value=np.where(testable, p_values, 1),
        q_value=q_values,
        difference=np.where(q_values <= FALSE_DISCOVERY_RATE, direction, ""),
        suppressed=hidden,
        **(weighted if is_weighted else dict.fromkeys(weighted, np.nan)),
    ).round(dict.fromkeys(["share", "share_low", "share_high", *weighted], 6))
    return found.assign(**{name: found[name].mask(hidden) for name in found if name not in _SHOWN})


def _suppressed(table: pd.DataFrame, least: int) -> pd.Series:
    """The small subsets, and the next smallest until the totals give no one subset away."""
    sizes = table.drop_duplicates(SUBSET).sort_values(["arguments", "subset"])
    by = sizes.groupby([*GROUP, "column"])["arguments"]
    smaller, smallest = by.cumsum() - sizes["arguments"], by.transform("min")
    shields = (smallest < least) & ((smaller < least) | (by.cumcount() < 2))
    marked = sizes[SUBSET].assign(hidden=shields | (sizes["arguments"] < least))
    return table[SUBSET].merge(marked, how="left")["hidden"].set_axis(table.index)


def _effective(sums: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """The count and the size of an unweighted sample that says as much."""
    size = _kish(sums["voices"], sums["voice_squares"]).round()
    return (_ratio(sums["voiced"], sums["voices"]).clip(upper=1) * size).round(), size


def _kish(weights: pd.Series, squares: pd.Series) -> pd.Series:
    return _ratio(weights**2, squares)


def _ratio(part: pd.Series, whole: pd.Series) -> pd.Series:
    return (part / whole.where(whole > 0)).fillna(0)
