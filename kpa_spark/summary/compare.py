"""Each key point's share in each subset, and whether that differs from the other subsets."""

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from kpa_spark.schema import COMPARISON, GROUP, POINT, ddl
from kpa_spark.summary.counts import count_by
from kpa_spark.summary.intervals import subset_p_values, wilson

FALSE_DISCOVERY_RATE = 0.05


def compare(summary: DataFrame, arguments: DataFrame, matches: DataFrame) -> DataFrame:
    """`COMPARISON`. One task tests it all, since each test is corrected for all the others."""
    sizes = count_by(arguments.where("not non_answer"), [*GROUP, "subset"])
    table = (
        summary.select(*POINT, "rank", "key_point")
        .join(sizes.toDF(*GROUP, "subset", "arguments", "distinct_texts"), GROUP, "inner")
        .join(count_by(matches, [*POINT, "subset"]), [*POINT, "subset"], "left")
    )
    return table.fillna(0).groupBy(F.lit("all")).applyInPandas(with_tests, ddl(COMPARISON))


def with_tests(table: pd.DataFrame) -> pd.DataFrame:
    """Add shares, and flag the differences that Benjamini and Hochberg's correction leaves."""
    from scipy.stats import false_discovery_control

    # Copies are not independent voices, so the test counts distinct texts.
    count, total = table["distinct_count"], table["distinct_texts"]
    all_count = table.groupby(POINT)["distinct_count"].transform("sum")
    all_total = table.groupby(POINT)["distinct_texts"].transform("sum")
    p_values = subset_p_values(count, total, all_count, all_total)
    q_values, testable = np.ones(len(table)), (total < all_total).to_numpy()
    q_values[testable] = false_discovery_control(p_values[testable])
    low, high = wilson(table["count"], table["arguments"])
    direction = np.where(count * all_total > all_count * total, "higher", "lower")
    return table.assign(
        share=table["count"] / table["arguments"],
        share_low=low,
        share_high=high,
        p_value=p_values,
        q_value=q_values,
        difference=np.where(q_values <= FALSE_DISCOVERY_RATE, direction, ""),
    ).round({"share": 6, "share_low": 6, "share_high": 6})
