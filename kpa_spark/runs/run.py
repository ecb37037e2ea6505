"""A run's bookkeeping: its stages, its fingerprint and its manifest. No step is handed this."""

import logging
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from logging.handlers import BufferingHandler
from typing import Any

from pyspark.sql import SparkSession

from kpa_spark import __version__
from kpa_spark.config import Settings
from kpa_spark.models.folder import WORD_ENCODERS, ModelFolder
from kpa_spark.models.runtime.hub import fetch_bases
from kpa_spark.runs.fingerprint import code_digest, describe_model, digest
from kpa_spark.runs.folder import RunFolder
from kpa_spark.runs.masks import Mask
from kpa_spark.runs.outputs import Outputs
from kpa_spark.spark.worker import Worker

log = logging.getLogger(__name__)


class Run:
    """One run of `command` in `folder`. A pipeline times its stages here, and notes its counts."""

    def __init__(
        self, spark: SparkSession, command: str, settings: Settings, folder: RunFolder
    ) -> None:
        self.spark, self.command, self.settings, self.folder = spark, command, settings, folder
        self.outputs = Outputs(folder, Mask() if settings.output.redact else None)
        # Equal for two runs that must give the same result. `begin` completes it.
        self.identity: dict[str, Any] = {"version": __version__, "code": code_digest()}
        self.counts: dict[str, int] = {}
        # Further entries of the manifest.
        self.findings: dict[str, Any] = {}
        self._seconds: dict[str, float] = {}
        self._reused: list[str] = []
        # Another thread's warnings belong to another run.
        self._warnings, thread = BufferingHandler(sys.maxsize), threading.get_ident()
        self._warnings.setLevel(logging.WARNING)
        self._warnings.addFilter(lambda record: record.thread == thread)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        log.info(name, extra={"fields": {"stage": name}})
        package_log, store = logging.getLogger("kpa_spark"), self.folder.store
        package_log.addHandler(self._warnings)
        started, reused, store.stage = time.monotonic(), store.reused, name
        try:
            yield
        finally:
            package_log.removeHandler(self._warnings)
        self._seconds[name] = round(time.monotonic() - started, 2)
        if store.reused > reused:
            log.info("  went on from an earlier attempt")
            self._reused.append(name)

    def begin(
        self,
        table: object,
        inputs: Mapping[str, Any],
        models: Sequence[ModelFolder],
        outputs: Iterable[str],
    ) -> Worker | None:
        """The worker that runs the `models`, or None if this very run is finished already.

        `table` is the input as the user gave it, and `inputs` has a digest of each thing read.
        """
        # Whether stances are missing only shows later.
        fetch_bases(m.base for m in models if m.kind != "stance" and m.base not in WORD_ENCODERS)
        worker, precisions = Worker.of(self.spark, self.settings).settled(self.spark, models)
        used = {m.kind: describe_model(m, name) for m, name in zip(models, precisions, strict=True)}
        self.identity |= {"command": self.command, "settings": self.settings.model_dump()}
        self.identity |= {"inputs": inputs, "models": used}
        self.findings["input_paths"] = list(table) if isinstance(table, Sequence) else []
        if self.folder.begin(self._fingerprint(), outputs):
            return worker
        log.info("  this run is finished already")
        return None

    def _fingerprint(self) -> str:
        """Without the LLM's address and time-out, so that a run goes on once they are put right."""
        settings = self.settings.model_dump(exclude={"llm": {"llm_url", "llm_timeout"}})
        return digest(self.identity | {"settings": settings})

    def manifest(self) -> dict[str, Any]:
        return {
            **self.identity,
            "fingerprint": self._fingerprint(),
            "finished_at": datetime.now(UTC).isoformat(timespec="seconds"),
            "spark_version": self.spark.version,
            "stage_seconds": self._seconds,
            "reused_stages": self._reused,
            "counts": self.counts,
            **self.findings,
            "warnings": [record.getMessage() for record in self._warnings.buffer],
        }
