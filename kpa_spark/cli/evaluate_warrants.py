"""`kpa evaluate warrants`."""

import argparse
import json
import logging
import statistics
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from kpa_spark.warrants.scorer import open_scorer

if TYPE_CHECKING:
    import pandas as pd
    from pyspark.sql import SparkSession

log = logging.getLogger(__name__)


def add_measure(measures: Any) -> None:
    about = "accuracy of warrant scorers, also with claim and reason hidden"
    command = measures.add_parser("warrants", help=about, description=about)
    command.set_defaults(run=_run)
    add = command.add_argument
    add(
        "--data",
        nargs="+",
        required=True,
        metavar="FILE",
        help="labelled pairs of warrants, such as ARCT's plain and negated dev set",
    )
    add(
        "--model",
        nargs="+",
        default=["secovarc"],
        help="secovarc or folders from `kpa train`; several give a mean and deviation",
    )
    add("--json", action="store_true", help="print the figures as JSON")


def read_named(spark: "SparkSession", paths: Sequence[str]) -> dict[str, "pd.DataFrame"]:
    """Each table of choices by its file's name, or by its path where two share a name."""
    from kpa_spark.warrants.tables import read_choices

    names = [PurePath(path).name for path in paths]
    return {
        name if names.count(name) == 1 else path: read_choices(spark, path)
        for name, path in zip(names, paths, strict=True)
    }


def over_runs(runs: Sequence[Mapping[str, float]]) -> dict[str, dict[str, Any]]:
    """For each figure, its values, their mean and their standard deviation."""
    figures = {name: [run[name] for run in runs] for name in runs[0]}
    return {
        name: {
            "mean": statistics.mean(values),
            "deviation": statistics.stdev(values) if len(values) > 1 else None,
            "values": values,
        }
        for name, values in figures.items()
    }


def describe_runs(figures: Mapping[str, Mapping[str, Any]]) -> str:
    width = max(map(len, figures)) + 2
    return "\n".join(
        f"{name:<{width}}{figure['mean']:.3f}"
        + (f" +- {figure['deviation']:.3f} over {runs} runs" if runs > 1 else "")
        for name, figure in figures.items()
        for runs in [len(figure["values"])]
    )


def _run(arguments: argparse.Namespace) -> None:
    folders = list(map(open_scorer, arguments.model))

    from kpa_spark.spark.session import spark_session
    from kpa_spark.spark.worker import Worker
    from kpa_spark.warrants.accuracy import accuracy, as_scorer, warrant_only_accuracy
    from kpa_spark.warrants.score import load_scorer

    with spark_session() as spark:
        tables = read_named(spark, arguments.data)
    runs = []
    for folder in folders:
        log.info(f"measure {folder.location}")
        scorer, figures = as_scorer(load_scorer(Worker(), folder)), {}
        for name, rows in tables.items():
            figures[name] = accuracy(scorer, rows)
            figures[f"{name}, warrant only"] = warrant_only_accuracy(scorer, rows)
        runs.append(figures)
    print(json.dumps(over_runs(runs)) if arguments.json else describe_runs(over_runs(runs)))
