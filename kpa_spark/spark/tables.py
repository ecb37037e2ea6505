"""Small tables, on their way between the driver and Spark."""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from typing import Any

import pandas as pd
from pyspark.sql import DataFrame, Row, SparkSession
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


def to_pandas(table: DataFrame) -> pd.DataFrame:
    """As `toPandas`, but the same whichever Arrow settings the caller's session has."""
    return pd.DataFrame(table.collect(), columns=table.columns)


def collect_together(*tables: DataFrame) -> list[list[Row]]:
    """The rows of each table, in no order, for the fixed cost of one Spark action."""
    parts = (table.select(F.struct("*").alias(f"table{at}")) for at, table in enumerate(tables))
    rows = reduce(lambda a, b: a.unionByName(b, allowMissingColumns=True), parts).collect()
    return [[row[at] for row in rows if row[at] is not None] for at in range(len(tables))]


def each_row(batches: Iterable[pd.DataFrame]) -> Iterator[Any]:
    """The rows that `mapInPandas` hands over, for groups that may span its batches."""
    return (row for batch in batches for row in batch.itertuples(index=False))
