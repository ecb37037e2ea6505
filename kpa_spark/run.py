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

from pyspark.sql import SparkSession

from kpa_spark import __version__
from kpa_spark.config import Settings
from kpa_spark.io.run_folder import RunFolder
from kpa_spark.models.folder import open_model
from kpa_spark.models.matcher import choose_matcher
from kpa_spark.stages.backends import text_backend
from kpa_spark.stages.worker import Worker

log = logging.getLogger(__name__)


class Run:
    def __init__(
        self, spark: SparkSession, command: str, settings: Settings, folder: RunFolder
    ) -> None:
        self.spark, self.command, self.folder = spark, command, folder
        self.backend = text_backend(spark, settings.text.backend)
        self.matcher, self.settings = choose_matcher(settings)
        self.stance_model = open_model("stance", "stance")
        self.quality_model = open_model("quality", "quality")
        master = str(spark.sparkContext.master)
        self.worker = Worker(settings.device, settings.precision, master.split("[")[0] == "local")
        self.paths: list[str] = []
        self.inputs: dict[str, Any] = {}
        self.counts: dict[str, int] = {}
        self.other_languages: dict[str, int] = {}
        self._seconds: dict[str, float] = {}
        self._warnings = _Warnings()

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
            "other_languages": self.other_languages,
            "warnings": self._warnings.messages,
        }

    def _identity(self) -> dict[str, Any]:
        models = [*self.matcher.folders, self.stance_model, self.quality_model]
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
                for model in models
            },
        }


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
