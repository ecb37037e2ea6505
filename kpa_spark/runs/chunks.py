"""A model over a table, a chunk at a time, so that a killed run repeats one chunk at most."""

import logging
import math
from functools import reduce

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from kpa_spark.runs.store import Store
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
    parts, read, size = [], 0, rows_per_slot * task_slots(rows.sparkSession)
    if known is not None:
        parts.append(store(f"{name}-known", rows.join(known, key, "inner")))
        rows = rows.join(known, key, "anti")
    total = at_most if at_most <= min(size, chunk_limit or size) else rows.count()
    size = max(size, math.ceil(total / _MOST_CHUNKS))
    chunks = store.settled(f"{name}-chunks", math.ceil(total / min(size, chunk_limit or size)) or 1)
    chunk = F.pmod(F.xxhash64(key), F.lit(chunks))
    queue = store(f"{name}-queue", rows.withColumn("chunk", chunk), "chunk") if chunks > 1 else None
    for number in range(chunks):
        if queue is not None:
            log.info(f"  chunk {number + 1} of {chunks}, about {total // chunks:,} {name}")
            rows = queue.where(F.col("chunk") == number).drop("chunk")
        work = spread(rows, total // chunks, key).select("*", output)
        done, counts = store.counted(f"{name}-{number}", work)
        parts.append(done)
        read += counts["rows"]
    return reduce(DataFrame.unionByName, parts), read
