"""Progress, warnings and errors on standard error, as text or as JSON lines."""

import json
import logging
import sys
import time
from datetime import UTC, datetime

from kpa_spark.report.printable import printable


class Progress(logging.Handler):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json, self._started = as_json, time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        seconds, level = time.monotonic() - self._started, record.levelname.lower()
        if self._as_json:
            entry = {
                "time": datetime.fromtimestamp(record.created, UTC).isoformat("T", "milliseconds"),
                "seconds": round(seconds, 1),
                "level": level,
                "message": self.format(record).strip(),
            }
            line = json.dumps(entry | getattr(record, "fields", {}))
        else:
            lead = f"{level}:" if record.levelno >= logging.WARNING else f"[{seconds:4.0f} s]"
            line = f"{lead} {printable(record.getMessage())}"
        print(line, file=sys.stderr, flush=True)
