"""`kpa models`."""

import argparse
from pathlib import Path
from typing import Any

from kpa_spark.cli.flags import add_command
from kpa_spark.errors import InputError
from kpa_spark.models.folder import WORD_ENCODERS, ModelFolder, open_model, shipped_names
from kpa_spark.models.runtime.hub import BUNDLE_VARIABLE, MEGABYTES, add_to_bundle, local_base

_EXAMPLES = f"""\
Where {BUNDLE_VARIABLE} names a bundle, base models come from it and never from the network.

examples:
  kpa models
  kpa models bundle --out dist/models
  kpa models bundle encoder roberta form writer models/mine --out dist/models
"""


def add_commands(commands: Any) -> None:
    summary = "list the models, or bundle their weights for machines without a network"
    parser = add_command(commands, "models", summary, _EXAMPLES)
    parser.set_defaults(run=_run)
    add = parser.add_argument
    add("action", nargs="?", choices=["list", "bundle"], default="list")
    add(
        "names", nargs="*", metavar="MODEL", help="shipped models or folders (default: all shipped)"
    )
    add("--out", type=Path, metavar="DIR", help="the bundle to make or add to")


def _run(arguments: argparse.Namespace) -> None:
    models = [open_model(name) for name in arguments.names or shipped_names()]
    if arguments.out:
        _bundle(models, arguments.out)
    elif arguments.action == "bundle":
        raise InputError("Name the bundle's folder with --out.")
    else:
        for model in models:
            here = model.base in WORD_ENCODERS or local_base(model.base)
            size = f", {MEGABYTES[model.base]:,} MB" if model.base in MEGABYTES else ""
            state = "at hand" if here else f"not downloaded{size}"
            print(f"{model.location:17}{model.base:62}{state}")


def _bundle(models: list[ModelFolder], out: Path) -> None:
    for base in dict.fromkeys(model.base for model in models if model.base not in WORD_ENCODERS):
        print(f"{base} is in {add_to_bundle(base, out)}")
    print(f"Set {BUNDLE_VARIABLE} to that bundle's path on the driver and the executors.")
