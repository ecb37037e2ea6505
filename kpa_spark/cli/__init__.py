"""The `kpa` command. Exit status: 0 done, 2 bad input or usage, 1 anything else."""

import argparse
import io
import logging
import sys
from collections.abc import Sequence

from kpa_spark import __version__
from kpa_spark.cli import (
    analyse,
    compare,
    data,
    doctor,
    evaluate,
    models,
    report,
    review,
    train,
    warrants,
)
from kpa_spark.cli.progress import Progress
from kpa_spark.errors import DiskFullError, InputError, ServerError, errors_from_executors


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="kpa",
        description="Key point analysis: the points that people make, counted.",
        epilog="example: kpa summarize comments.csv --out runs/comments",
    )
    parser.add_argument("--version", action="version", version=f"kpa-spark {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for module in (
        analyse,
        compare,
        review,
        warrants,
        report,
        models,
        train,
        evaluate,
        data,
        doctor,
    ):
        module.add_commands(commands)
    arguments = parser.parse_args(argv)

    # A scheduler's locale may be ASCII, and a finished run must not fail over printing a quote.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    as_json = getattr(arguments, "log_format", None) == "json"
    log, progress = logging.getLogger("kpa_spark"), Progress(as_json)
    log.setLevel(logging.INFO)
    log.addHandler(progress)
    for flag, value in getattr(arguments, "overruled", {}).items():
        log.warning(f"{flag} was given twice with different values. The last is used: {value}")
    try:
        with errors_from_executors():
            arguments.run(arguments)
    except (InputError, DiskFullError, ServerError) as error:
        log.error("%s", error)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        log.error("interrupted")
        return 1
    except Exception:
        if not as_json:
            raise
        log.exception("failed")
        return 1
    finally:
        log.removeHandler(progress)
    return 0
