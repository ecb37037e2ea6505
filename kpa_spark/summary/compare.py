"""Each key point's share in each subset, and whether that differs from the other subsets."""

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame

from kpa_spark.errors import InputError
from kpa_spark.schema import GROUP, POINT
from kpa_spark.summary.intervals import false_discovery_rates, subset_p_values, wilson
from kpa_spark.summary.rank import count_by

MAX_SUBSETS = 200
FALSE_DISCOVERY_RATE = 0.05


def check_subsets(arguments: DataFrame, column: str) -> None:
    if arguments.select("subset").distinct().limit(MAX_SUBSETS + 1).count() > MAX_SUBSETS:
        raise InputError(
            f"The column {column!r} has more than {MAX_SUBSETS} values, too many to compare. "
            "Group them, such as dates into years, or pass another column to --compare-by."
        )


def compare(summary: pd.DataFrame, arguments: DataFrame, matches: DataFrame) -> pd.DataFrame:
    sizes = count_by(arguments.where("not non_answer"), [*GROUP, "subset"])
    sizes = sizes.rename(columns={"count": "arguments", "distinct_count": "distinct_texts"})
    table = (
        summary[[*POINT, "rank", "key_point"]]
        .merge(sizes.sort_values("subset"), on=GROUP)
        .merge(count_by(matches, [*POINT, "subset"]), on=[*POINT, "subset"], how="left")
        .fillna({"count": 0, "distinct_count": 0})
        .astype({"count": "int64", "distinct_count": "int64"})
    )
    # Copies are not independent voices, so the test counts distinct texts.
    count, total = table["distinct_count"], table["distinct_texts"]
    all_count = table.groupby(POINT)["distinct_count"].transform("sum")
    all_total = table.groupby(POINT)["distinct_texts"].transform("sum")
    p_values = subset_p_values(count, total, all_count, all_total)
    q_values = np.ones(len(table))
    testable = (total < all_total).to_numpy()
    q_values[testable] = false_discovery_rates(p_values[testable])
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
