"""Dividing work evenly among tasks, and into chunks that a killed run need not repeat."""

import logging
import math
from collections.abc import Callable, Sequence
from functools import reduce

from pyspark import Accumulator
from pyspark.sql import Column, DataFrame, SparkSession, Window
from pyspark.sql import functions as F

from kpa_spark.runs.store import Store

log = logging.getLogger(__name__)

ROWS_PER_TASK = 20_000
_MOST_CHUNKS = 200
_SALTS = 64


def task_slots(spark: SparkSession) -> int:
    context = spark.sparkContext
    return max(1, context.defaultParallelism // int(context.getConf().get("spark.task.cpus", "1")))


def spread(table: DataFrame, rows: int, *keys: str) -> DataFrame:
    """Whole waves of even tasks. Left alone, Spark merges small partitions that take minutes."""
    slots = task_slots(table.sparkSession)
    return table.repartition(slots * max(1, math.ceil(rows / ROWS_PER_TASK / slots)), *keys)


def first_rows(table: DataFrame, group: Sequence[str], order: Column, size: int) -> DataFrame:
    """Each group's first rows. A giant group is thinned by many tasks before one task sorts it."""
    for keys in ([*group, F.pmod(F.hash(order), F.lit(_SALTS))], group):
        place = F.row_number().over(Window.partitionBy(*keys).orderBy(order))
        table = table.withColumn("place", place).where(F.col("place") <= size).drop("place")
    return table


def apply_model(
    name: str,
    rows: DataFrame,
    key: str,
    output: Callable[[Accumulator], Column],
    store: Store,
    rows_per_slot: int,
    known: DataFrame | None = None,
    most_rows: int | None = None,
) -> tuple[DataFrame, int]:
    """The rows with a model's output, and the number of them that the model has read.

    `known` has the outputs for some values of `key`. The other rows are done a chunk at a time.
    """
    spark, parts, calls = rows.sparkSession, [], 0
    if known is not None:
        parts.append(store(f"{name}-known", rows.join(known, key, "inner")))
        rows = rows.join(known, key, "anti")
    total = rows.count()
    size = max(rows_per_slot * task_slots(spark), total / _MOST_CHUNKS)
    chunks = store.settled(f"{name}-chunks", math.ceil(total / min(size, most_rows or size)) or 1)
    chunk = F.pmod(F.xxhash64(key), F.lit(chunks))
    queue = store(f"{name}-queue", rows.withColumn("chunk", chunk), "chunk") if chunks > 1 else None
    for number in range(chunks):
        if queue is not None:
            log.info(f"  chunk {number + 1} of {chunks}, about {total // chunks:,} {name}")
            rows = queue.where(F.col("chunk") == number).drop("chunk")
        counter = spark.sparkContext.accumulator(0)
        done = store(
            f"{name}-{number}", spread(rows, total // chunks, key).select("*", output(counter))
        )
        # An earlier attempt may have done the chunk.
        calls += counter.value or done.count()
        parts.append(done)
    return reduce(DataFrame.unionByName, parts), calls
