"""`kpa report`."""

import argparse
from typing import Any

from kpa_spark.cli.flags import add_command

_EXAMPLES = """\
examples:
  kpa report runs/survey
  kpa report runs/survey --redact
"""


def add_commands(commands: Any) -> None:
    summary = "make a run's report.html, summary.md and summary.xlsx again"
    parser = add_command(commands, "report", summary, _EXAMPLES)
    parser.set_defaults(run=_run)
    parser.add_argument("folder", metavar="DIR", help="the --out of summarize or match")
    parser.add_argument(
        "--redact", action="store_true", help="mask e-mail addresses and phone numbers in them"
    )


def _run(arguments: argparse.Namespace) -> None:
    from kpa_spark.report.files import remake_reports
    from kpa_spark.spark.session import spark_session

    with spark_session() as spark:
        remake_reports(spark, arguments.folder, arguments.redact)
    print(f"The report is {arguments.folder.rstrip('/')}/report.html")
    if arguments.redact:
        print("The CSV and JSON files are as the run wrote them; its own --redact masks those.")
