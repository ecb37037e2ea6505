"""Rows of the driver's as a DataFrame."""

import json
from collections.abc import Sequence
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

# A query's plan holds the rows, and Spark copies and prints plans often.
_LONGEST_LITERAL = 100_000


def small_table(spark: SparkSession, rows: Sequence[Sequence[Any]], schema: str) -> DataFrame:
    """Unlike `createDataFrame`, it starts no further Python workers, which take seconds.

    The types in `schema` hold no comma.
    """
    names = [column.split()[0] for column in schema.split(",")]
    text = json.dumps([dict(zip(names, row, strict=True)) for row in rows], allow_nan=False)
    if len(text) > _LONGEST_LITERAL:
        return spark.createDataFrame(list(map(tuple, rows)), schema)
    parsed = F.from_json(F.lit(text), f"array<struct<{schema}>>", {"mode": "FAILFAST"})
    return spark.range(1, numPartitions=1).select(F.inline(parsed))
