"""The finished run that an incremental one goes on from. It is only ever read."""

import logging
from collections import Counter
from typing import Any

import pandas as pd
from pyspark.sql import DataFrame, SparkSession

from kpa_spark.errors import InputError
from kpa_spark.inputs.groups import usual_spellings
from kpa_spark.models.folder import ModelFolder
from kpa_spark.runs.folder import CACHE
from kpa_spark.runs.manifest import read_manifest
from kpa_spark.runs.outputs import SUMMARY_COLUMNS
from kpa_spark.runs.results import read_summary
from kpa_spark.runs.store import read_back
from kpa_spark.schema import KeyPoint
from kpa_spark.spark.files import Files, shown

log = logging.getLogger(__name__)


class Previous:
    def __init__(self, spark: SparkSession, path: str) -> None:
        self._spark, self._files = spark, Files(spark)
        self.path = self._files.qualified(path)
        self.manifest: dict[str, Any] = read_manifest(self._files, self.path)
        if "summary.json" not in self.manifest["outputs"]:
            raise InputError(f"{shown(self.path)} holds no summary. Name another --previous.")
        rows = read_summary(self._files, self.path)
        self.summary = pd.DataFrame(rows, columns=list(SUMMARY_COLUMNS), dtype=object)

    def respell(self, topics: list[str]) -> None:
        """Its topics, as the new input spells them."""
        usual = usual_spellings(Counter(self.summary["topic"]), topics)
        self.summary["topic"] = self.summary["topic"].map(usual).astype(object)
        if usual and set(usual.values()).isdisjoint(topics):
            log.warning(
                "The previous run has none of this input's topics, so nothing carries over."
            )

    @property
    def key_points(self) -> list[KeyPoint]:
        """As if the user had given them, so that none is dropped."""
        # A run from before there were examples has none.
        examples = [text if isinstance(text, str) else None for text in self.summary["examples"]]
        rows = self.summary.assign(source_arg_id=None, examples=pd.Series(examples, dtype=object))
        return [KeyPoint(*row) for row in rows[list(KeyPoint._fields)].to_numpy()]

    @property
    def arguments(self) -> DataFrame:
        return read_back(self._spark, f"{self.path}/arguments")

    def outputs_of(self, model: ModelFolder, precision: str) -> DataFrame | None:
        """What this very model gave in that run."""
        used, path = (
            self.manifest["models"].get(model.kind, {}),
            f"{self.path}/{CACHE}/{model.kind}",
        )
        same = used.get("fingerprint") == model.fingerprint
        if (
            same
            and self.manifest["settings"]["precision"] == precision
            and self._files.exists(path)
        ):
            return read_back(self._spark, path)
        if model.kind != "stance":
            log.warning(
                f"The previous run kept no results of this {model.kind} in this precision, so it "
                "reads every argument again."
            )
        return None
