"""The time and memory of a whole process, with all that it starts."""

import contextlib
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import psutil

KPA = Path(sys.executable).with_name("kpa")


def measure(
    command: Sequence[str | Path], environment: Mapping[str, str] | None = None
) -> tuple[float, float]:
    """Seconds, and the peak of resident memory in GB. Shared pages count for each process."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, env=environment)
    while process.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.3)
    if process.returncode:
        sys.exit(process.returncode)
    return time.perf_counter() - started, peak / 1e9
