"""Dividing work evenly among tasks."""

import json
import math
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd
from pyspark.sql import Column, DataFrame, SparkSession, Window
from pyspark.sql import functions as F

ROWS_PER_TASK = 20_000
_SALTS = 64


def is_local(spark: SparkSession) -> bool:
    return str(spark.sparkContext.master).split("[")[0] == "local"


def task_slots(spark: SparkSession) -> int:
    """How many tasks the cluster runs at once."""
    context = spark.sparkContext
    return max(1, context.defaultParallelism // int(context.getConf().get("spark.task.cpus", "1")))


def spread(table: DataFrame, rows: int, *keys: str) -> DataFrame:
    """Whole waves of even tasks. Left alone, Spark merges small partitions that take minutes."""
    slots = task_slots(table.sparkSession)
    return table.repartition(slots * max(1, math.ceil(rows / ROWS_PER_TASK / slots)), *keys)


def spread_evenly(table: DataFrame, count: int, column: str) -> DataFrame:
    """A task for each of the column's values, 0 to `count` - 1. Hashed, a few would share one."""
    tried = table.sparkSession.range(20 * count + 100, numPartitions=1)
    found = tried.groupBy(F.pmod(F.hash("id"), F.lit(count))).agg(F.min("id").alias("id")).collect()
    keys = F.array(*(F.lit(row.id).cast("long") for row in found))
    return table.repartition(count, keys[F.col(column) % len(found)])


def first_rows(table: DataFrame, group: Sequence[str], order: Column, size: int) -> DataFrame:
    """Each group's first rows. A giant group is thinned by many tasks before one task sorts it."""
    for keys in ([*group, F.pmod(F.hash(order), F.lit(_SALTS))], group):
        place = F.row_number().over(Window.partitionBy(*keys).orderBy(order))
        table = table.withColumn("place", place).where(F.col("place") <= size).drop("place")
    return table


def on_each_slot(spark: SparkSession, task: Callable[[], Any]) -> list[Any]:
    """What `task` gives in each of as many tasks as run at once. JSON must be able to hold it."""
    slots = task_slots(spark)
    answers = spark.range(slots, numPartitions=slots).mapInPandas(
        lambda batches: (pd.DataFrame({"answer": [json.dumps(task())]}) for _ in batches),
        "answer string",
    )
    return [json.loads(row.answer) for row in answers.collect()]
