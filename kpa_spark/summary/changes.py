"""What has changed since the previous run."""

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from kpa_spark.schema import POINT

# A share rises or falls if it moves by this many points, or by this part of itself.
_POINTS, _PART = 0.01, 0.1


def changed_arguments(arguments: DataFrame, earlier: DataFrame) -> DataFrame:
    """The ids of those that are not as they were, with their `change`: new, changed or deleted."""
    content = F.md5(F.to_json(F.struct(F.lower("topic").alias("topic"), "stance", "text")))
    now, before = arguments.select("arg_id", content), earlier.select("arg_id", content)
    change = (
        F.when(F.col("before").isNull(), "new")
        .when(F.col("now").isNull(), "deleted")
        .when(F.col("now") != F.col("before"), "changed")
    )
    both = now.toDF("arg_id", "now").join(before.toDF("arg_id", "before"), "arg_id", "full")
    return both.select("arg_id", change.alias("change")).dropna()


def count_changes(changes: DataFrame) -> dict[str, int]:
    found = {row[0]: row[1] for row in changes.groupBy("change").count().collect()}
    return {f"arguments_{kind}": found.get(kind, 0) for kind in ("new", "changed", "deleted")}


def changed_points(summary: pd.DataFrame, earlier: pd.DataFrame) -> pd.DataFrame:
    """Each key point of either run, with its `change`: new, rising, falling, steady or gone."""
    columns = [*POINT, "key_point", "count", "share"]
    before = earlier[columns].set_axis(
        [*POINT, "wording", "previous_count", "previous_share"], axis=1
    )
    both = summary[columns].merge(before, on=POINT, how="outer", indicator="side")
    figures = ["previous_count", "count", "previous_share", "share"]
    both[figures] = both[figures].astype(float).fillna(0)
    shift = (both["share"] - both["previous_share"]).round(6)
    moved = shift.abs() >= (_PART * both["previous_share"]).clip(1e-6, _POINTS)
    change = np.select(
        [both["side"] == "left_only", both["side"] == "right_only", ~moved, shift > 0],
        ["new", "gone", "steady", "rising"],
        "falling",
    )
    both = both.assign(key_point=both["key_point"].fillna(both["wording"]), change=change)
    ordered = both.sort_values(["topic", "stance", "count"], ascending=[True, False, False])
    table = ordered[[*POINT, "key_point", "change", *figures]]
    return table.astype({"previous_count": "int64", "count": "int64"})
