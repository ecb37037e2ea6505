"""The stages' tables. Each is written once and read back, and outlives a run that is killed.

A stage stores only what is costly to make again. It takes its counts while it writes, since a count
of its own would be another pass over the table.
"""

import json
import logging
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from py4j.protocol import Py4JJavaError
from pyspark.sql import Column, DataFrame, Observation, SparkSession
from pyspark.sql import functions as F

from kpa_spark.errors import PathError
from kpa_spark.schema import ddl
from kpa_spark.spark.files import Files, literal, reader_for, shown
from kpa_spark.spark.partitions import is_local, task_slots

log = logging.getLogger(__name__)

_FEW_ROWS = 10_000
_SHARE_IT = "Name an --out that the driver and all executors share, such as s3a:// or hdfs://."


class Stored(NamedTuple):
    table: DataFrame
    # The number of `rows`, and the other measures that were asked for. A sum of nothing is 0.
    counts: dict[str, Any]


class Store:
    """The tables of one run, below `folder`. Calling it stores a table and gives it back."""

    def __init__(self, files: Files, folder: str, attempt: str) -> None:
        self._files, self.folder, self._attempt = files, folder, attempt
        # The stage that is running, whose tables need only have names unlike one another.
        self.stage = "start"
        # How many tables were found finished.
        self.reused = 0

    def __call__(self, name: str, table: DataFrame, *partition_by: str) -> DataFrame:
        return self.counted(name, table, *partition_by).table

    def counted(
        self, name: str, table: DataFrame, *partition_by: str, **measures: Column
    ) -> Stored:
        """The stored table, with the value of each aggregate in `measures`."""
        if done := self._noted(name):
            if self._files.total_size(folder := f"{self.folder}/{done['path']}") == done["bytes"]:
                self.reused += 1
                return _read(table, folder, done["counts"])
            log.info(f"  its table {name} is cut short, and is made again")
        # A folder for each attempt, since the tasks of a killed one may still be writing.
        path = f"{self.stage}/{name}/{self._attempt}"
        self._files.delete(f"{self.folder}/{self.stage}/{name}")
        written = write_table(f"{self.folder}/{path}", table, *partition_by, **measures)
        size = self._files.total_size(f"{self.folder}/{path}")
        self._note(name, {"path": path, "counts": written.counts, "bytes": size})
        return written

    def settled(self, name: str, value: int) -> int:
        """The value that the first attempt to get here had."""
        return self.once(name, lambda: value)

    def once(self, name: str, make: Callable[[], Any]) -> Any:
        """What `make` gave the first attempt to get here. JSON must be able to hold it."""
        if (earlier := self._noted(name)) is not None:
            return earlier
        self._note(name, value := make())
        return value

    def _note(self, name: str, value: Any) -> None:
        self._files.write_text(f"{self.folder}/{self.stage}/{name}.json", json.dumps([value]))

    def _noted(self, name: str) -> Any:
        path = f"{self.folder}/{self.stage}/{name}.json"
        try:
            return json.loads(self._files.read_text(path))[0] if self._files.exists(path) else None
        except json.JSONDecodeError:  # Killed while it was written.
            return None


def write_table(path: str, table: DataFrame, *partition_by: str, **measures: Column) -> Stored:
    """Write it as Parquet, and take the `measures` on the way."""
    seen, named = Observation(), (column.alias(name) for name, column in measures.items())
    observed = table.observe(seen, F.count("*").alias("rows"), *named)
    observed.write.partitionBy(*partition_by).parquet(path, compression="zstd")
    stored = _read(table, path, {name: value or 0 for name, value in seen.get.items()})
    # Within one process, what was written is what is read.
    if not is_local(table.sparkSession) and stored.table.count() != stored.counts["rows"]:
        raise PathError(
            f"Executors wrote rows to {shown(path)} that cannot be read back. {_SHARE_IT}"
        )
    return stored


def check_shared(spark: SparkSession, folder: str) -> None:
    """Refuse a local `folder` that is another on each machine of a cluster."""
    if is_local(spark) or not folder.startswith("file:"):
        return
    slots = task_slots(spark)
    try:
        write_table(folder, spark.range(slots, numPartitions=slots))
    except Py4JJavaError as error:
        if not re.search("Mkdirs failed|FileNotFound|Permission denied", str(error)):
            raise
        raise PathError(f"Executors cannot write in {shown(folder)}. {_SHARE_IT}") from error


def read_back(spark: SparkSession, path: str, table: Mapping[str, str] | None = None) -> DataFrame:
    """A table that a run wrote. Given its columns, Spark need not look them up."""
    reader = reader_for(spark, [path])
    return (reader.schema(ddl(table)) if table else reader).parquet(literal(path))


def _read(like: DataFrame, path: str, counts: dict[str, Any]) -> Stored:
    table = like.sparkSession.read.schema(like.schema).parquet(literal(path))
    # Spark groups and sorts a single partition without a shuffle, each of which would be a job.
    return Stored(table.coalesce(1) if counts["rows"] <= _FEW_ROWS else table, counts)
