"""`kpa doctor`."""

import argparse
from typing import Any

from kpa_spark.cli.flags import add_command
from kpa_spark.errors import InputError


def add_commands(commands: Any) -> None:
    summary = "check Java, Spark, the GPU and the models, and say how to fix each"
    add_command(commands, "doctor", summary, "example:\n  kpa doctor").set_defaults(run=_run)


def _run(_: argparse.Namespace) -> None:
    from kpa_spark.cli.checks import FAILS, findings

    failed = []
    for name, (verdict, text) in findings():
        print(f"{verdict:<6}{name:<8}{text}", flush=True)
        failed += [name] * (verdict == FAILS)
    if failed:
        raise InputError(f"A run would fail. Mend what is marked {FAILS}: {', '.join(failed)}.")
