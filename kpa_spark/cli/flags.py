"""The parts of a command line that several commands share."""

import argparse
from collections.abc import Iterable
from types import NoneType, UnionType
from typing import Any, Literal, get_args, get_origin

from kpa_spark.config import Settings, field_of, load_settings

_SETTING = "setting:"


def add_command(
    commands: Any, name: str, summary: str, examples: str, usage: str | None = None
) -> argparse.ArgumentParser:
    return commands.add_parser(
        name,
        help=summary,
        description=summary,
        usage=usage,
        epilog=examples,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )


def add_run_flags(parser: argparse.ArgumentParser, needs_out: bool = True) -> None:
    add = parser.add_argument
    kinds = "CSV, TSV, Excel, JSON, text or Parquet files, folders or globs, or table:NAME"
    add("inputs", nargs="+", metavar="INPUT", help=kinds)
    add("--out", required=needs_out, metavar="DIR", help="the run folder to write")
    add("--overwrite", action="store_true", help="replace an earlier result in DIR")
    add("--config", metavar="FILE", help="settings in TOML; flags override them")
    add("--log-format", choices=["text", "json"], default="text", help="of standard error")


def add_settings(parser: Any, names: Iterable[str]) -> None:
    for name in names:
        add_setting(parser, name, "--" + name.replace("_", "-"))


def add_setting(parser: Any, name: str, flag: str) -> None:
    field = field_of(name)
    kind: Any = field.annotation
    if get_origin(kind) is not Literal and (isinstance(kind, UnionType) or get_args(kind)):
        [kind] = (option for option in get_args(kind) if option is not NoneType)
    details: dict[str, Any] = {"type": kind, "metavar": "TEXT" if kind is str else "N"}
    if kind is bool:
        details = {"action": argparse.BooleanOptionalAction}
    elif get_origin(kind) is Literal:
        details = {"choices": get_args(kind)}
    default = "" if field.default is None or kind is bool else f" (default: {field.default})"
    parser.add_argument(flag, dest=_SETTING + name, help=f"{field.description}{default}", **details)


def settings_of(arguments: argparse.Namespace) -> Settings:
    options = {
        name.removeprefix(_SETTING): value
        for name, value in vars(arguments).items()
        if name.startswith(_SETTING)
    }
    return load_settings(arguments.config, options)
