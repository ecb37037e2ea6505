"""`kpa warrants`."""

import argparse
from typing import Any

from kpa_spark.cli.flags import add_command, add_run_flags, add_setting, add_settings, settings_of
from kpa_spark.config import WarrantInput
from kpa_spark.warrants.scorer import open_scorer

_EXAMPLES = """\
A row has a claim, a reason, and either warrant0 and warrant1, or a single warrant.

examples:
  kpa warrants data/arct/dev-full.txt --out runs/arct --model roberta
  kpa warrants candidates.csv --out runs/ranked --warrant-column assumption
"""


def add_commands(commands: Any) -> None:
    summary = "score how well warrants link reasons to claims, and choose or rank them"
    usage = "kpa warrants INPUT... --out DIR [--model NAME] [...]"
    parser = add_command(commands, "warrants", summary, _EXAMPLES, usage)
    parser.set_defaults(run=_run)
    add_run_flags(parser)
    add_setting(parser, "warrant_model", "--model")
    add_settings(parser, ["device", "precision", "redact"])
    columns = [*WarrantInput.model_fields, "id_column", "format", "encoding", "max_unreadable"]
    add_settings(parser.add_argument_group("input"), columns)


def _run(arguments: argparse.Namespace) -> None:
    settings = settings_of(arguments)
    open_scorer(settings.warrants.warrant_model)

    from kpa_spark.api import execute_warrants
    from kpa_spark.report.terminal import describe_warrants
    from kpa_spark.spark.session import spark_session

    with spark_session() as spark:
        out, overwrite = arguments.out, arguments.overwrite
        result = execute_warrants(spark, arguments.inputs, settings, out, overwrite)
    print(describe_warrants(out, result.manifest))
