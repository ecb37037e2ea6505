"""`kpa summarize` and `kpa match`."""

import argparse
from typing import Any

from kpa_spark.cli.flags import add_command, add_run_flags, add_settings, settings_of
from kpa_spark.config import SECTIONS, Settings
from kpa_spark.errors import InputError
from kpa_spark.matching.matcher import choose_matcher
from kpa_spark.models.folder import open_model
from kpa_spark.warrants.scorer import warrant_models

_EXAMPLES = """\
examples:
  kpa summarize arguments.csv --out runs/debate
  kpa summarize survey.csv --out runs/survey --text-column answer --compare-by year
  kpa summarize survey.csv --out runs/edited --key-points runs/survey/summary.csv
  kpa summarize arguments.csv --out runs/why --mine-warrants
  kpa summarize corpus/ --out runs/tuesday --previous runs/monday
  kpa summarize corpus/ --budget 20000 --dry-run
  kpa match arguments.csv --key-points points.csv --out runs/matched
"""


def add_commands(commands: Any) -> None:
    summaries = {
        "summarize": "find, count and rank the key points of each topic and stance",
        "match": "match arguments to your own key points, and write every score",
    }
    for name, summary in summaries.items():
        usage = f"kpa {name} INPUT... {'--key-points FILE ' * (name == 'match')}--out DIR [...]"
        parser = add_command(commands, name, summary, _EXAMPLES, usage)
        parser.set_defaults(run=_run, seed_key_points=None)
        add_run_flags(parser, needs_out=False)
        add = parser.add_argument
        add("--key-points", required=name == "match", metavar="FILE", help="use these key points")
        if name == "summarize":
            add("--seed-key-points", metavar="FILE", help="keep these and find the missing ones")
        add("--warrants", metavar="FILE", help="give each key point the best of these warrants")
        add("--previous", metavar="DIR", help="go on from this run, and score only what is new")
        add("--dry-run", action="store_true", help="print rows, pairs and expected time, and stop")
        add_settings(parser, [field for field in Settings.model_fields if field not in SECTIONS])
        unused = {"warrant_input", "selection", "llm"} if name == "match" else {"warrant_input"}
        for section, model in SECTIONS.items():
            if section not in unused:
                add_settings(parser.add_argument_group(section), model.model_fields)


def _run(arguments: argparse.Namespace) -> None:
    settings = settings_of(arguments)
    if not arguments.out and not arguments.dry_run:
        raise InputError("Name the folder for the result with --out DIR.")
    # A mistyped model fails here, before Spark starts.
    choose_matcher(settings)
    open_model(settings.selection.wording_model, "writer")
    if arguments.warrants or settings.warrants.are_sought:
        warrant_models(settings)

    from kpa_spark.api import execute
    from kpa_spark.dry_run import plan_run
    from kpa_spark.inputs.given import Inputs
    from kpa_spark.report.terminal import describe, describe_plan
    from kpa_spark.runs.masks import masked_messages
    from kpa_spark.spark.files import Files
    from kpa_spark.spark.session import spark_session

    files = (arguments.key_points, arguments.seed_key_points, arguments.warrants)
    key_points, seeds, warrants = (None if file is None else [file] for file in files)
    inputs = Inputs(arguments.inputs, key_points, seeds, warrants, arguments.previous)
    with spark_session(settings.text, arguments.inputs) as spark:
        out, overwrite = arguments.out, arguments.overwrite
        if arguments.dry_run:
            skip = [Files(spark).qualified(path) for path in (out, inputs.previous) if path]
            with masked_messages(settings.output.redact):
                print(describe_plan(*plan_run(spark, inputs, settings, skip)))
        else:
            result = execute(arguments.command, spark, inputs, settings, out, overwrite)
            print(describe(Files(spark), out, result.manifest))
