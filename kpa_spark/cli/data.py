"""`kpa data`."""

import argparse
from pathlib import Path
from typing import Any

from kpa_spark.cli.flags import add_command
from kpa_spark.errors import InputError
from kpa_spark.inputs.downloads import DATA_SETS, GITHUB, download
from kpa_spark.models.folder import open_model
from kpa_spark.runs.cells import csv_text


def add_commands(commands: Any) -> None:
    summary = "download public data sets, or label pairs for the small models to learn from"
    parser = add_command(commands, "data", summary, "example:\n  kpa data all --out data")
    actions = parser.add_subparsers(dest="name", required=True, metavar="NAME")
    for name in [*DATA_SETS, "all"]:
        about = f"download {' and '.join(DATA_SETS) if name == 'all' else name}"
        command = actions.add_parser(name, help=about, description=about)
        command.set_defaults(run=_download)
        command.add_argument(
            "--out",
            default=Path("data"),
            type=Path,
            metavar="DIR",
            help="each data set gets a folder in this one (default: data)",
        )
        command.add_argument(
            "--mirror", default=GITHUB, metavar="URL", help=f"in place of {GITHUB}"
        )

    about = "let a large matcher label pairs on new topics, for `kpa train --lessons`"
    command = actions.add_parser("lessons", help=about, description=about)
    command.set_defaults(run=_lessons)
    add = command.add_argument
    add("--labelled", required=True, help="the labels that the models train on, as for `kpa train`")
    add("--argq", metavar="FILE", help="ArgQ's CSV file; its topics beyond --labelled are used")
    add("--perspectrum", metavar="DIR", help="the folder of Perspectrum's JSON files")
    add("--comments", nargs="+", default=[], metavar="INPUT", help="tables, as for summarize")
    add("--per-group", type=int, default=90, metavar="N", help="texts per side (default: 90)")
    add("--teacher", default="large", help="a cross-encoder, by name or folder (default: large)")
    add("--out", required=True, type=Path, metavar="FILE", help="a new CSV file")


def _download(arguments: argparse.Namespace) -> None:
    for name, data_set in DATA_SETS.items():
        if arguments.name in (name, "all"):
            download(data_set, arguments.out / name, arguments.mirror)
            print(f"{data_set.credit} It is in {arguments.out / name}")


def _lessons(arguments: argparse.Namespace) -> None:
    out = arguments.out
    if out.exists() or not out.parent.is_dir():
        raise InputError(f"{out} exists, or its folder does not. Name a new file with --out.")
    if (
        not (arguments.argq or arguments.perspectrum or arguments.comments)
        or arguments.per_group < 1
    ):
        raise InputError("Pass --argq, --perspectrum or --comments, and a --per-group above 0.")
    open_model(arguments.teacher, "cross-encoder")

    from kpa_spark.training.teacher import teacher_pairs

    sources = (arguments.argq, arguments.perspectrum, arguments.comments)
    table = teacher_pairs(arguments.teacher, arguments.labelled, *sources, arguments.per_group)
    out.write_text(csv_text(list(table), table.itertuples(index=False)), encoding="utf-8")
    print(f"{len(table):,} model-labelled pairs are in {out}")
