"""The finished run that an incremental one goes on from. It is only ever read."""

import logging
from collections import Counter
from collections.abc import Mapping
from typing import Any

import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from kpa_spark.errors import InputError
from kpa_spark.inputs.decisions import Edit, read_edits
from kpa_spark.inputs.groups import usual_spellings
from kpa_spark.runs.folder import CACHE
from kpa_spark.runs.manifest import read_manifest
from kpa_spark.runs.results import REVIEW, UNREVIEWED, read_summary
from kpa_spark.runs.store import Store, read_back
from kpa_spark.schema import GROUP, KEPT_ARGUMENTS, POINT, SUMMARY, KeyPoint, ddl
from kpa_spark.spark.files import Files, shown
from kpa_spark.spark.tables import small_table

log = logging.getLogger(__name__)

_COMPARED = [*POINT, "key_point", "source_arg_id", "count", "share", "share_low", "share_high"]
_COMPARED += ["base", "weighted_share"]


class Previous:
    """The run at `path`. Its key points are held on the driver, as a user's own are."""

    def __init__(self, spark: SparkSession, path: str) -> None:
        self._spark, self._files = spark, Files(spark)
        self.path = self._files.qualified(path)
        self.manifest: dict[str, Any] = read_manifest(self._files, self.path)
        if "summary.json" not in self.manifest["outputs"]:
            raise InputError(f"{shown(self.path)} holds no summary. Name another --previous.")
        names, rows = {*_COMPARED, *KeyPoint._fields}, read_summary(self._files, self.path)
        self._rows = [{name: row.get(name) for name in names} for row in rows]
        # A reviewed run goes on from the key points that it matched, and is edited again.
        self.edits: list[Edit] = []
        self._points = self._rows
        if self._files.exists(unreviewed := f"{self.path}/{UNREVIEWED}"):
            self.edits = read_edits(self._files, f"{self.path}/{REVIEW}")
            with self._files.reading(unreviewed) as file:
                self._points = pq.read_table(file).to_pylist()

    def respell(self, topics: list[str]) -> None:
        """Its topics, as the new input spells them."""
        usual = usual_spellings(Counter(row["topic"] or "" for row in self._rows), topics)
        self._rows, self._points = (
            [row | {"topic": usual.get(row["topic"] or "", row["topic"])} for row in rows]
            for rows in (self._rows, self._points)
        )
        if usual and set(usual.values()).isdisjoint(topics):
            log.warning(
                "The previous run has none of this input's topics, so nothing carries over."
            )

    @property
    def key_points(self) -> list[KeyPoint]:
        """As if the user had given them, so that none is dropped."""
        given: Any = (row | {"source_arg_id": None} for row in self._points)
        return [KeyPoint(*map(row.get, KeyPoint._fields)) for row in given]

    @property
    def summary(self) -> DataFrame:
        """The columns that a new summary is compared with."""
        rows = [[row[name] for name in _COMPARED] for row in self._rows]
        return small_table(self._spark, rows, ddl({name: SUMMARY[name] for name in _COMPARED}))

    def is_weighted_like(self, weighted: bool) -> bool:
        if bool(self.manifest["settings"]["input"].get("weight_column")) == weighted:
            return True
        log.warning("Only one of the two runs has weights, so their plain shares are compared.")
        return False

    def changes(self, arguments: DataFrame, store: Store) -> tuple[DataFrame, dict[str, int]]:
        """Each `arg_id` that is not as it was, with its `change`: new, changed or deleted."""
        content = F.md5(F.to_json(F.struct(F.lower("topic").alias("topic"), "stance", "text")))
        earlier = read_back(self._spark, f"{self.path}/arguments", KEPT_ARGUMENTS)
        now, before = arguments.select("arg_id", content), earlier.select("arg_id", content)
        change = (
            F.when(F.col("before").isNull(), "new")
            .when(F.col("now").isNull(), "deleted")
            .when(F.col("now") != F.col("before"), "changed")
        )
        both = now.toDF("arg_id", "now").join(before.toDF("arg_id", "before"), "arg_id", "full")
        kinds = ("new", "changed", "deleted")
        counts = {f"arguments_{kind}": F.count_if(F.col("change") == kind) for kind in kinds}
        table = both.select("arg_id", change.alias("change")).dropna()
        table, found = store.counted("changes", table, **counts)
        return table, {name: found[name] for name in counts}

    def outputs(self, identity: Mapping[str, Any]) -> dict[str, DataFrame]:
        """By kind of model, what the same code, weights and precision gave in that run."""
        found = {}
        for kind in sorted(identity["models"].keys() & {"encoder", "cross-encoder", "stance"}):
            path = f"{self.path}/{CACHE}/{kind}"
            ours, theirs = (
                (run.get("code"), run["models"].get(kind, {}) | {"name": None})
                for run in (identity, self.manifest)
            )
            if ours == theirs and self._files.exists(path):
                found[kind] = read_back(self._spark, path).drop(*GROUP, "sentence")
            elif kind != "stance":
                log.warning(
                    f"The previous run kept no results of this {kind} from the same code and in "
                    "the same precision, so it reads every argument again."
                )
        return found
