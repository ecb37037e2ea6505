"""`kpa summarize` and `kpa match`."""

import argparse
from types import NoneType, UnionType
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from kpa_spark.config import SECTIONS, Settings, load_settings
from kpa_spark.models.matcher import choose_matcher

_EXAMPLES = """\
examples:
  kpa summarize arguments.csv --out runs/debate
  kpa summarize survey.csv --out runs/survey --text-column answer --compare-by year
  kpa summarize survey.csv --out runs/edited --key-points runs/survey/summary.csv
  kpa match arguments.csv --key-points points.csv --out runs/matched
"""
_SETTING = "setting:"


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
        add = parser.add_argument
        add("inputs", nargs="+", metavar="INPUT", help="CSV, TSV, JSON Lines or Parquet")
        add("--out", required=True, metavar="DIR", help="the run folder to write")
        add("--key-points", required=name == "match", metavar="FILE", help="use these key points")
        if name == "summarize":
            add("--seed-key-points", metavar="FILE", help="keep these and find the missing ones")
        add("--overwrite", action="store_true", help="replace an earlier result in DIR")
        add("--config", metavar="FILE", help="settings in TOML; flags override them")
        _add_settings(parser, Settings.model_fields)
        for section, model in SECTIONS.items():
            if (name, section) != ("match", "selection"):
                _add_settings(parser.add_argument_group(section), model.model_fields)


def _add_settings(parser: Any, fields: dict[str, FieldInfo]) -> None:
    for name, field in fields.items():
        if name in SECTIONS:
            continue
        kind: Any = field.annotation
        if get_origin(kind) is not Literal and (isinstance(kind, UnionType) or get_args(kind)):
            [kind] = (option for option in get_args(kind) if option is not NoneType)
        details: dict[str, Any] = {"type": kind, "metavar": "TEXT" if kind is str else "N"}
        if kind is bool:
            details = {"action": argparse.BooleanOptionalAction}
        elif get_origin(kind) is Literal:
            details = {"choices": get_args(kind)}
        default = "" if field.default is None or kind is bool else f" (default: {field.default})"
        flag, described = "--" + name.replace("_", "-"), f"{field.description}{default}"
        parser.add_argument(flag, dest=_SETTING + name, help=described, **details)


def _run(arguments: argparse.Namespace) -> None:
    options = {
        name.removeprefix(_SETTING): value
        for name, value in vars(arguments).items()
        if name.startswith(_SETTING)
    }
    settings = load_settings(arguments.config, options)
    choose_matcher(settings)

    from kpa_spark.api import execute
    from kpa_spark.cli.session import spark_session
    from kpa_spark.io.files import Files
    from kpa_spark.report.terminal import describe

    given, seeds = arguments.key_points, arguments.seed_key_points
    with spark_session(settings.text) as spark:
        result = execute(
            arguments.command,
            spark,
            arguments.inputs,
            settings,
            arguments.out,
            arguments.overwrite,
            None if given is None else [given],
            None if seeds is None else [seeds],
        )
        print(describe(Files(spark), arguments.out, result.manifest))
