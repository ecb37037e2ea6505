"""What a run carries from stage to stage, and records for its manifest."""

import hashlib
import json
import logging
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from kpa_spark import __version__
from kpa_spark.config import Settings
from kpa_spark.inputs.reader import Table
from kpa_spark.inputs.rows import fingerprint
from kpa_spark.matching.matcher import choose_matcher
from kpa_spark.models.folder import ModelFolder, open_model
from kpa_spark.prepare.backends import text_backend
from kpa_spark.runs.folder import RunFolder
from kpa_spark.runs.outputs import Outputs
from kpa_spark.spark.worker import Worker
from kpa_spark.warrants.scorer import describe_scorer, fetch_model, open_scorer

log = logging.getLogger(__name__)


class Run:
    def __init__(
        self, spark: SparkSession, command: str, settings: Settings, folder: RunFolder
    ) -> None:
        self.spark, self.command, self.settings, self.folder = spark, command, settings, folder
        self.worker, self.store = Worker.of(spark, settings), folder.store
        self.outputs = Outputs(folder, settings.output.redact)
        self.models: list[ModelFolder] = []
        self.paths: list[str] = []
        self.inputs: dict[str, Any] = {}
        self.counts: dict[str, int] = {}
        # Further entries of the manifest.
        self.findings: dict[str, Any] = {}
        self._seconds: dict[str, float] = {}
        self._reused: list[str] = []
        self._warnings = _Warnings()

    def warrant_scorer(self) -> ModelFolder:
        """Opens it, and records that the run uses it."""
        scorer = open_scorer(self.settings.warrants.warrant_model)
        self.models.append(scorer)
        self.findings["warrant_scorer"] = describe_scorer(scorer)
        return scorer

    def record_input(self, table: Table, rows: DataFrame) -> None:
        self.paths = list(table) if isinstance(table, Sequence) else []
        self.inputs["fingerprint"] = fingerprint(rows)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        log.info(name, extra={"fields": {"stage": name}})
        package_log = logging.getLogger("kpa_spark")
        package_log.addHandler(self._warnings)
        started, reused, self.store.stage = time.monotonic(), self.store.reused, name
        try:
            yield
        finally:
            package_log.removeHandler(self._warnings)
        self._seconds[name] = round(time.monotonic() - started, 2)
        if self.store.reused > reused:
            log.info("  went on from an earlier attempt")
            self._reused.append(name)

    def begin(self, outputs: Iterable[str]) -> bool:
        """Once the inputs are recorded. False if this very run is finished already."""
        if not self.folder.begin(self.fingerprint, outputs):
            log.info("  this run is finished already")
            return False
        for model in self._needed():
            fetch_model(model)
        return True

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
            "reused_stages": self._reused,
            "counts": self.counts,
            **self.findings,
            "warnings": self._warnings.messages,
        }

    def _needed(self) -> list[ModelFolder]:
        return self.models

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
        self.form_model = open_model("form", "form")
        self.models += [*self.matcher.folders, self.stance_model, self.form_model]
        # By kind of model, for a later run's --previous.
        self.model_outputs: dict[str, DataFrame] = {}

    def remember(self, model: ModelFolder | None, outputs: DataFrame | None) -> None:
        if model and outputs is not None:
            self.model_outputs[model.kind] = outputs

    def _needed(self) -> list[ModelFolder]:
        """Whether stances are missing only shows later."""
        return [model for model in self.models if model != self.stance_model]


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
