"""A finished run."""

import json
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from kpa_spark.io.files import Files, literal, shown
from kpa_spark.io.outputs import SUMMARY_COLUMNS
from kpa_spark.io.run_folder import read_manifest


class _RunTables:
    """The tables of the run folder at `path`, as Spark DataFrames."""

    def __init__(self, spark: SparkSession, path: str) -> None:
        self._spark, self._files = spark, Files(spark)
        self._folder = self._files.qualified(path)
        self.path: str = shown(self._folder)
        self.manifest: dict[str, Any] = read_manifest(self._files, self._folder)

    @property
    def rejects(self) -> DataFrame:
        return self._table("rejects")

    def _table(self, name: str) -> DataFrame:
        return self._spark.read.parquet(literal(f"{self._folder}/{name}"))


class Result(_RunTables):
    """What `summarize` and `match` give."""

    @property
    def summary(self) -> DataFrame:
        """One row per key point, in rank order within each topic and stance."""
        rows = json.loads(self._files.read_text(f"{self._folder}/summary.json"))
        schema = ", ".join(f"{name} {kind}" for name, kind in SUMMARY_COLUMNS.items())
        return self._spark.createDataFrame(rows, schema)

    @property
    def matches(self) -> DataFrame:
        return self._table("matches")

    @property
    def arguments(self) -> DataFrame:
        return self._table("arguments")

    @property
    def unmatched(self) -> DataFrame:
        return self._table("unmatched")


class WarrantResult(_RunTables):
    """What `score_warrants` gives."""

    @property
    def choices(self) -> DataFrame:
        """The rows with two warrants, with `choice`, `score0` and `score1`."""
        return self._table("choices")

    @property
    def ranking(self) -> DataFrame:
        """The rows with one warrant, with its `score` and `rank` within its claim and reason."""
        return self._table("ranking")
