"""`kpa summarize` and `kpa match`."""

import argparse
from typing import Any

from kpa_spark.cli.flags import add_run_flags, add_settings, settings_of
from kpa_spark.config import SECTIONS, Settings
from kpa_spark.models.matcher import choose_matcher
from kpa_spark.models.warrant_scorer import open_scorer

_EXAMPLES = """\
examples:
  kpa summarize arguments.csv --out runs/debate
  kpa summarize survey.csv --out runs/survey --text-column answer --compare-by year
  kpa summarize survey.csv --out runs/edited --key-points runs/survey/summary.csv
  kpa summarize arguments.csv --out runs/why --mine-warrants
  kpa match arguments.csv --key-points points.csv --out runs/matched
"""


def add_commands(commands: Any) -> None:
    summaries = {
        "summarize": "find, count and rank the key points of each topic and stance",
        "match": "match arguments to your own key points, and write every score",
    }
    for name, summary in summaries.items():
        parser = commands.add_parser(
            name,
            help=summary,
            description=summary,
            usage=f"kpa {name} INPUT... {'--key-points FILE ' * (name == 'match')}--out DIR [...]",
            epilog=_EXAMPLES,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        parser.set_defaults(run=_run, seed_key_points=None)
        add_run_flags(parser)
        add = parser.add_argument
        add("--key-points", required=name == "match", metavar="FILE", help="use these key points")
        if name == "summarize":
            add("--seed-key-points", metavar="FILE", help="keep these and find the missing ones")
        add("--warrants", metavar="FILE", help="give each key point the best of these warrants")
        add_settings(parser, [field for field in Settings.model_fields if field not in SECTIONS])
        unused = {"warrant_input", "selection"} if name == "match" else {"warrant_input"}
        for section, model in SECTIONS.items():
            if section not in unused:
                add_settings(parser.add_argument_group(section), model.model_fields)


def _run(arguments: argparse.Namespace) -> None:
    settings = settings_of(arguments)
    # A mistyped model fails here, before Spark starts.
    choose_matcher(settings)
    if arguments.warrants or settings.warrants.mine_warrants:
        open_scorer(settings.warrants.warrant_model)

    from kpa_spark.api import execute
    from kpa_spark.cli.session import spark_session
    from kpa_spark.io.files import Files
    from kpa_spark.pipeline import Inputs
    from kpa_spark.report.terminal import describe

    files = (arguments.key_points, arguments.seed_key_points, arguments.warrants)
    inputs = Inputs(arguments.inputs, *(None if file is None else [file] for file in files))
    with spark_session(settings.text) as spark:
        out, overwrite = arguments.out, arguments.overwrite
        result = execute(arguments.command, spark, inputs, settings, out, overwrite)
        print(describe(Files(spark), out, result.manifest))
