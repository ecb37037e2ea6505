"""The stages' tables. Each is written once and read back, and outlives a run that is killed."""

import json
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from kpa_spark.spark.files import Files, literal


class Store:
    def __init__(self, files: Files, folder: str, attempt: str) -> None:
        self._files, self.folder, self._attempt = files, folder, attempt
        # The stage that is running, whose tables need only have names unlike one another.
        self.stage = "start"
        # How many tables were found finished.
        self.reused = 0

    def __call__(self, name: str, table: DataFrame, *partition_by: str) -> DataFrame:
        done = self._noted(name)
        if done and done["schema"] == table.schema.simpleString():
            self.reused += 1
            return read_back(table.sparkSession, f"{self.folder}/{done['path']}", table)
        # A folder for each attempt, since the tasks of a killed one may still be writing.
        path = f"{self.stage}/{name}/{self._attempt}"
        self._files.delete(f"{self.folder}/{self.stage}/{name}")
        written = write_table(f"{self.folder}/{path}", table, *partition_by)
        self._note(name, {"schema": table.schema.simpleString(), "path": path})
        return written

    def settled(self, name: str, value: int) -> int:
        """The value that the first attempt to get here had."""
        if (earlier := self._noted(name)) is not None:
            return earlier
        self._note(name, value)
        return value

    def _note(self, name: str, value: Any) -> None:
        self._files.write_text(f"{self.folder}/{self.stage}/{name}.json", json.dumps([value]))

    def _noted(self, name: str) -> Any:
        path = f"{self.folder}/{self.stage}/{name}.json"
        try:
            return json.loads(self._files.read_text(path))[0] if self._files.exists(path) else None
        except json.JSONDecodeError:  # Killed while it was written.
            return None


def write_table(path: str, table: DataFrame, *partition_by: str) -> DataFrame:
    table.write.partitionBy(*partition_by).parquet(path)
    return read_back(table.sparkSession, path, table)


def read_back(spark: SparkSession, path: str, like: DataFrame | None = None) -> DataFrame:
    """A table that a run wrote. With `like`, Spark need not look up its columns."""
    return (spark.read if like is None else spark.read.schema(like.schema)).parquet(literal(path))
