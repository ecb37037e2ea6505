"""What users' programs can rely on, as lines of text. A release's lines are kept in `stored/`."""

import argparse
import csv
import inspect
import json
from unittest.mock import patch

import pandas as pd
import pyarrow.parquet as pq
from openpyxl import load_workbook

import kpa_spark
from kpa_spark.cli import main
from kpa_spark.config import Settings
from kpa_spark.models.folder import shipped_names
from kpa_spark.training.recipe import RECIPES, Recipe, SecovarcRecipe

ZOOS = "We should ban zoos"
# Model-written. They have no ids, so a run shows the formulas that make them.
ARGUMENTS = pd.DataFrame(
    [
        ("Cages are cruel to animals.", ZOOS, "pro", 2020),
        ("Cages are cruel to animals.", ZOOS, "pro", 2021),
        ("Animals suffer in small cages.", ZOOS, "pro", 2021),
        ("Zoos protect rare species.", ZOOS, "con", 2020),
        ("", ZOOS, "con", 2021),
    ],
    columns=["text", "topic", "stance", "year"],
)
KEY_POINTS = pd.DataFrame({"key_point": ["Cages are cruel"], "topic": ZOOS, "stance": "pro"})
WARRANTS = pd.DataFrame(
    {"claim": [ZOOS], "reason": "Cages are cruel", "warrant0": "it is bad", "warrant1": "it is not"}
)


def of_code():
    """Python names and arguments, commands, flags, settings, recipes and models."""
    yield from _python()
    with patch.object(argparse.ArgumentParser, "parse_args", _intercept):
        try:
            main([])
        except _Intercepted as caught:
            yield from _command(caught.args[0], "kpa")
    for name, model in (("setting", Settings), ("recipe", Recipe), ("secovarc", SecovarcRecipe)):
        yield from _fields(model, name)
    yield from (f"kpa train {name}" for name in RECIPES)
    yield from (f"model {name}" for name in shipped_names())


def of_runs(folder, warrant_model):
    """Files, columns, manifest keys and ids, from runs that write every optional output."""
    options = {"profile": "fast", "compare_by": "year", "track2": True, "redact": True}
    runs = {"warrants": folder / "warrants", "summary": folder / "summary"}
    kpa_spark.score_warrants(WARRANTS, model=warrant_model, out=runs["warrants"])
    earlier = warrant_model.parent / "run-1"
    kpa_spark.summarize(
        ARGUMENTS, key_points=KEY_POINTS, previous=earlier, out=runs["summary"], **options
    )
    for name, run in runs.items():
        for path in sorted(run.iterdir()):
            if not path.name.startswith("."):
                yield f"{name}: {path.name}"
                yield from (f"{name}: {path.name} {part}" for part in _parts(path))
    for run, table, column in (
        ("summary", "arguments", "arg_id"),
        ("summary", "arguments", "text_id"),
        ("summary", "matches", "key_point_id"),
        ("warrants", "choices", "id"),
    ):
        ids = set(pd.read_parquet(runs[run] / table)[column])
        yield from (f"id {column} {value}" for value in ids)


def _python():
    for name in kpa_spark.__all__:
        value = getattr(kpa_spark, name)
        yield f"python {name}"
        if inspect.isfunction(value):
            yield from _parameters(name, value)
            continue
        yield f"python {name} is {value.__module__}.{value.__qualname__}"
        ours = [base for base in value.__mro__ if base.__module__.startswith("kpa_spark")]
        for member in {member for base in ours for member in vars(base)}:
            if member in ("__init__", "_repr_html_") or not member.startswith("_"):
                yield f"python {name}.{member}"
                if inspect.isfunction(method := getattr(value, member)):
                    yield from _parameters(f"{name}.{member}", method)


def _parameters(name, function):
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        line = f"python {name}({parameter.name})"
        yield line
        if parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
            yield f"{line} in place {place}"
        if parameter.default is not parameter.empty:
            yield f"{line} defaults to {parameter.default!r}"


def _command(parser, name):
    yield name
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for word, command in action.choices.items():
                yield from _command(command, f"{name} {word}")
            continue
        for flag in action.option_strings or [action.dest.upper()]:
            yield f"{name} {flag}"
            yield from (f"{name} {flag} {choice}" for choice in action.choices or ())
            if not action.required:
                yield f"{name} {flag} is optional"


def _fields(model, prefix):
    for name, field in model.model_fields.items():
        yield f"{prefix} {name}"
        if hasattr(field.annotation, "model_fields"):
            yield from _fields(field.annotation, f"{prefix} {name}")


def _parts(path):
    if path.name == "cache":
        return []
    if path.is_dir() or path.suffix == ".parquet":
        return [f"{field.name} {field.type}" for field in pq.read_table(path).schema]
    if path.suffix == ".csv":
        return next(csv.reader(path.read_text(encoding="utf-8-sig").splitlines()))
    if path.suffix == ".xlsx":
        return [f"{sheet.title} {cell.value}" for sheet in load_workbook(path) for cell in sheet[1]]
    if path.name == "summary.json":
        return json.loads(path.read_text())[0]
    if path.name == "manifest.json":
        manifest = json.loads(path.read_text())
        return [*manifest, *(f"counts {name}" for name in manifest["counts"])]
    return []


class _Intercepted(Exception):
    pass


def _intercept(parser, *_):
    raise _Intercepted(parser)
