"""`kpa evaluate`."""

import argparse
from pathlib import Path
from typing import Any

from kpa_spark.cli.flags import add_command, add_settings
from kpa_spark.config import POLICIES

_EXAMPLE = """\
examples:
  kpa evaluate coded data/coded/dev-surveys --profile fast
  kpa evaluate matching runs/dev --data data/argkp2021
"""
_PAIRS = "a folder with ArgKP-2021's three files, or a table of labelled pairs with their ids"


def add_commands(commands: Any) -> None:
    summary = "measure results and models against labelled data"
    parser = add_command(commands, "evaluate", summary, _EXAMPLE)
    parser.set_defaults(run=_run)
    measures = parser.add_subparsers(dest="measure", required=True, metavar="MEASURE")

    def measure(name: str, about: str, data: str = "", model: str = "") -> Any:
        command = measures.add_parser(name, help=about, description=about)
        command.add_argument("--json", action="store_true", help="print the figures as JSON")
        if data:
            command.add_argument("--data", required=True, help=data)
        if model:
            command.add_argument("--model", default=model, help="a folder from `kpa train`")
        elif name != "warrants":
            command.add_argument("--split", default="dev", help="which ArgKP files (default: dev)")
        return command

    coded = measure("coded", "coding F1, count error and summary F1 on texts that have been coded")
    add = coded.add_argument
    add("data", metavar="SET", help="a folder with arguments.csv, key_points.csv and labels.csv")
    add("result", nargs="?", metavar="RUN", help="a finished run to measure (default: make two)")
    add("--out", type=Path, metavar="DIR", help="keep the two runs in this folder")
    add("--config", metavar="FILE", help="their settings in TOML; flags override them")
    add_settings(
        coded,
        [
            "profile",
            "multilingual",
            "matcher",
            "granularity",
            "wording",
            "match_policy",
            "threshold",
        ],
    )

    matching = measure("matching", "mAP, share error, precision, recall and worst errors", _PAIRS)
    matching.add_argument("result", metavar="RESULT", help="predictions.json, or a run folder")
    matching.add_argument("--errors", type=int, default=5, metavar="N", help="of each kind")
    cut = matching.add_mutually_exclusive_group()
    cut.add_argument("--match-policy", choices=POLICIES, help="(default: the run's own)")
    cut.add_argument("--threshold", type=float, metavar="N", help="least score of a match")

    grouping = measure("grouping", "F1, coverage and repeats of a run's key points", _PAIRS)
    grouping.add_argument("result", metavar="RESULT", help="a run folder")
    measure("hierarchy", "F1 of a matcher's nesting", "ThinkP.jsonl", "roberta")
    themed = "a table of key points with a column theme, such as a coded set's key_points.csv"
    measure("themes", "B-cubed F1 of the themes found for given key points", themed, "writer")
    sided = "a coded set's folder, or ArgQ's CSV file, of which the test topics count"
    stance = measure("stance", "accuracy on texts whose side is known", sided, "stance")
    stance.add_argument("--except-topics", metavar="FILE", help="skip this table's topics")
    measure("quality", "correlation on ArgQ's test topics", "ArgQ's CSV file", "quality")

    add = measure("warrants", "accuracy of scorers, also with claim and reason hidden").add_argument
    tables = "labelled pairs of warrants, such as ARCT's plain and negated dev set"
    add("--data", nargs="+", required=True, metavar="FILE", help=tables)
    models = "secovarc or folders from `kpa train`; several give a mean and deviation"
    add("--model", nargs="+", default=["secovarc"], help=models)


def _run(arguments: argparse.Namespace) -> None:
    from kpa_spark.cli import measures

    measures.run(arguments)
