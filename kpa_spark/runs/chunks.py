"""A model over a table, a chunk at a time, so that a killed run repeats one chunk at most."""

import logging
import math
from collections.abc import Callable
from functools import reduce

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from kpa_spark.runs.store import Store, Stored
from kpa_spark.spark.partitions import spread, task_slots

log = logging.getLogger(__name__)

_MOST_CHUNKS = 200


def apply_model(
    name: str,
    rows: DataFrame,
    at_most: int,
    key: str,
    output: Column,
    store: Store,
    rows_per_slot: int,
    known: DataFrame | None = None,
    chunk_limit: int | None = None,
) -> tuple[DataFrame, int]:
    """The rows with a model's `output` column, and the number of them that the model has read.

    `at_most` bounds their number, so that rows which fit one chunk need not be counted. `known` has
    the outputs for some values of `key`, which are not made again.
    """
    reused = []
    if known is not None:
        reused.append(store(f"{name}-known", rows.join(known, key, "inner")))
        rows = rows.join(known, key, "anti")

    def read(part: DataFrame) -> DataFrame:
        return part.select("*", output)

    parts = in_chunks(name, rows, at_most, key, read, store, rows_per_slot, chunk_limit)
    table = reduce(DataFrame.unionByName, [*reused, *(part.table for part in parts)])
    return table, sum(part.counts["rows"] for part in parts)


def in_chunks(
    name: str,
    rows: DataFrame,
    at_most: int,
    key: str,
    work: Callable[[DataFrame], DataFrame],
    store: Store,
    rows_per_slot: int,
    chunk_limit: int | None = None,
    /,
    **measures: Column,
) -> list[Stored]:
    """What `work` makes of each chunk of the rows, stored with its `measures`.

    `work` must have one Python step, and any other belongs in `rows`. Spark starts a worker for
    each step of a task, and since workers take turns, all would come to hold the models.
    """
    parts, size = [], rows_per_slot * task_slots(rows.sparkSession)
    total = at_most if at_most <= min(size, chunk_limit or size) else rows.count()
    size = max(size, math.ceil(total / _MOST_CHUNKS))
    chunks = store.settled(f"{name}-chunks", math.ceil(total / min(size, chunk_limit or size)) or 1)
    chunk = F.pmod(F.xxhash64(key), F.lit(chunks))
    queue = store(f"{name}-queue", rows.withColumn("chunk", chunk), "chunk") if chunks > 1 else None
    for number in range(chunks):
        if queue is not None:
            log.info(f"  chunk {number + 1} of {chunks}, about {total // chunks:,} {name}")
            rows = queue.where(F.col("chunk") == number).drop("chunk")
        done = work(spread(rows, total // chunks, key))
        parts.append(store.counted(f"{name}-{number}", done, **measures))
    return parts
