"""What a run carries from stage to stage, and records for its manifest."""

import hashlib
import json
import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from kpa_spark import __version__
from kpa_spark.config import Settings
from kpa_spark.io.reader import Table
from kpa_spark.io.rows import fingerprint
from kpa_spark.io.run_folder import RunFolder
from kpa_spark.models.folder import ModelFolder, open_model
from kpa_spark.models.matcher import choose_matcher
from kpa_spark.models.warrant_scorer import describe_scorer, open_scorer
from kpa_spark.stages.backends import text_backend
from kpa_spark.stages.worker import Worker

log = logging.getLogger(__name__)


class Run:
    def __init__(
        self, spark: SparkSession, command: str, settings: Settings, folder: RunFolder
    ) -> None:
        self.spark, self.command, self.settings, self.folder = spark, command, settings, folder
        master = str(spark.sparkContext.master)
        self.worker = Worker(settings.device, settings.precision, master.split("[")[0] == "local")
        self.models: list[ModelFolder] = []
        self.paths: list[str] = []
        self.inputs: dict[str, Any] = {}
        self.counts: dict[str, int] = {}
        # Further entries of the manifest.
        self.findings: dict[str, Any] = {}
        self._seconds: dict[str, float] = {}
        self._warnings = _Warnings()

    def warrant_scorer(self) -> ModelFolder:
        """Opens it, and records that the run uses it."""
        scorer = open_scorer(self.settings.warrants.warrant_model)
        self.models.append(scorer)
        self.findings["warrant_scorer"] = describe_scorer(scorer)
        return scorer

    def record_input(self, table: Table, rows: DataFrame) -> None:
        self.paths = [] if isinstance(table, DataFrame) else list(table)
        self.inputs["fingerprint"] = fingerprint(rows)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        log.info(name)
        package_log = logging.getLogger("kpa_spark")
        package_log.addHandler(self._warnings)
        started = time.monotonic()
        try:
            yield
        finally:
            package_log.removeHandler(self._warnings)
        self._seconds[name] = round(time.monotonic() - started, 2)

    @property
    def fingerprint(self) -> str:
        """Equal for two runs that must give the same result."""
        return digest(self._identity())

    def manifest(self) -> dict[str, Any]:
        return {
            **self._identity(),
            "fingerprint": self.fingerprint,
            "input_paths": self.paths,
            "finished_at": datetime.now(UTC).isoformat(timespec="seconds"),
            "spark_version": self.spark.version,
            "stage_seconds": self._seconds,
            "reused_stages": [],
            "counts": self.counts,
            **self.findings,
            "warnings": self._warnings.messages,
        }

    def _identity(self) -> dict[str, Any]:
        return {
            "version": __version__,
            "command": self.command,
            "settings": self.settings.model_dump(),
            "inputs": self.inputs,
            "models": {
                model.kind: {
                    "name": model.location,
                    "base": model.base,
                    "fingerprint": model.fingerprint,
                }
                for model in self.models
            },
        }


class Analysis(Run):
    """A run of `summarize` or `match`."""

    def __init__(
        self, spark: SparkSession, command: str, settings: Settings, folder: RunFolder
    ) -> None:
        self.backend = text_backend(spark, settings.text.backend)
        self.matcher, resolved = choose_matcher(settings)
        super().__init__(spark, command, resolved, folder)
        self.stance_model = open_model("stance", "stance")
        self.quality_model = open_model("quality", "quality")
        self.models += [*self.matcher.folders, self.stance_model, self.quality_model]


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


class _Warnings(logging.Handler):
    """Keeps this thread's warnings; another thread's belong to another run."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: list[str] = []
        self._thread = threading.get_ident()

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self._thread:
            self.messages.append(record.getMessage())
