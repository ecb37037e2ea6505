"""The parts of a command line that several commands share."""

import argparse
from collections.abc import Iterable
from types import NoneType, UnionType
from typing import Any, Literal, get_args, get_origin

from kpa_spark.config import Settings, field_of, listed, load_settings

_SETTING = "setting:"


class _Once(argparse.Action):
    """Keeps the last value, as argparse does, and notes in `overruled` that it lost another."""

    def __call__(self, parser: Any, found: Any, value: Any, flag: str | None = None) -> None:
        given = vars(found).setdefault("given", {})
        if flag and given.setdefault(self.dest, value) != value:
            vars(found).setdefault("overruled", {})[flag] = value
        setattr(found, self.dest, value)


class _Switch(argparse.BooleanOptionalAction):
    def __call__(self, parser: Any, found: Any, value: Any, flag: str | None = None) -> None:
        is_on = not str(flag).startswith("--no-")
        _Once([], self.dest)(parser, found, is_on, self.option_strings[0])


class _Repeated(argparse.Action):
    def __call__(self, parser: Any, found: Any, value: Any, flag: str | None = None) -> None:
        values = listed([*listed(getattr(found, self.dest)), value])
        setattr(found, self.dest, values if len(values) > 1 else value)


def add_command(
    commands: Any, name: str, summary: str, examples: str, usage: str | None = None
) -> argparse.ArgumentParser:
    parser = commands.add_parser(
        name,
        help=summary,
        description=summary,
        usage=usage,
        epilog=examples,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.register("action", None, _Once)
    return parser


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
        kind, *_ = (option for option in get_args(kind) if option is not NoneType)
    details: dict[str, Any] = {"type": kind, "metavar": "TEXT" if kind is str else "N"}
    if kind is bool:
        details = {"action": _Switch}
    elif list[str] in get_args(field.annotation):
        details |= {"action": _Repeated}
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
