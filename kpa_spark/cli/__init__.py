"""The `kpa` command. Exit status: 0 done, 2 bad input or usage, 1 anything else."""

import argparse
import io
import logging
import sys
import time
from collections.abc import Sequence

from kpa_spark import __version__
from kpa_spark.cli import analyse, data, evaluate, train, warrants
from kpa_spark.errors import InputError, errors_from_executors
from kpa_spark.report.printable import printable


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="kpa", description="Key point analysis: the points that people make, counted."
    )
    parser.add_argument("--version", action="version", version=f"kpa-spark {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for module in (analyse, warrants, train, evaluate, data):
        module.add_commands(commands)
    arguments = parser.parse_args(argv)

    # A scheduler's locale may be ASCII, and a finished run must not fail over printing a quote.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    log, progress = logging.getLogger("kpa_spark"), _Progress()
    log.setLevel(logging.INFO)
    log.addHandler(progress)
    try:
        with errors_from_executors():
            arguments.run(arguments)
    except InputError as error:
        print(f"error: {printable(str(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 1
    finally:
        log.removeHandler(progress)
    return 0


class _Progress(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._started = time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        elapsed = f"[{time.monotonic() - self._started:4.0f} s]"
        lead = "warning:" if record.levelno >= logging.WARNING else elapsed
        print(lead, printable(record.getMessage()), file=sys.stderr, flush=True)
