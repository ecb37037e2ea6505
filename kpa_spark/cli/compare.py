"""`kpa compare`."""

import argparse
from typing import Any

from kpa_spark.cli.flags import add_command

_EXAMPLES = """\
examples:
  kpa compare runs/survey --by Age --by District --out runs/survey-by-age
"""


def add_commands(commands: Any) -> None:
    summary = "compare the subsets of a finished run, without a model"
    parser = add_command(commands, "compare", summary, _EXAMPLES)
    parser.set_defaults(run=_run)
    add = parser.add_argument
    add("folder", metavar="RUN", help="the --out of summarize or match")
    add("--by", action="append", required=True, metavar="COLUMN", help="it may be repeated")
    add("--min-subset", type=int, metavar="N", help="hide smaller subsets (default: as in RUN)")
    add("--out", required=True, metavar="DIR", help="the run folder to write")
    add("--overwrite", action="store_true", help="replace an earlier result in DIR")


def _run(arguments: argparse.Namespace) -> None:
    from kpa_spark.api import compare
    from kpa_spark.report.terminal import describe_comparison
    from kpa_spark.spark.files import Files
    from kpa_spark.spark.session import spark_session

    options = {name: getattr(arguments, name) for name in ("min_subset", "out", "overwrite")}
    with spark_session() as spark:
        result = compare(arguments.folder, arguments.by, **options)
        print(describe_comparison(Files(spark), arguments.out, result.manifest))
