"""`kpa evaluate coded`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kpa_spark.cli.flags import add_settings, settings_of
from kpa_spark.errors import InputError

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_SHOWN = ["coding_f1", "precision", "recall", "count_error", "summary_f1", "points_per_true_point"]


def add_measure(measures: Any) -> argparse.ArgumentParser:
    about = "coding F1, count error and summary F1 on texts that have been coded"
    command = measures.add_parser("coded", help=about, description=about)
    command.set_defaults(figures=_figures)
    add = command.add_argument
    add("data", metavar="SET", help="a folder with arguments.csv, key_points.csv and labels.csv")
    add("result", nargs="?", metavar="RUN", help="a finished run to measure (default: make two)")
    add("--split", default="dev", help="which of ArgKP's files (default: dev)")
    add("--out", type=Path, metavar="DIR", help="keep the two runs in this folder")
    add("--config", metavar="FILE", help="their settings in TOML; flags override them")
    add_settings(command, ["profile", "matcher", "granularity", "match_policy", "threshold"])
    add("--json", action="store_true", help="print the figures as JSON")
    return command


def _figures(spark: "SparkSession", arguments: argparse.Namespace) -> dict[str, float]:
    from kpa_spark.evaluation.coded import coding_scores, summary_scores
    from kpa_spark.evaluation.runs import measure_sets
    from kpa_spark.inputs.labels import read_labelled_pairs
    from kpa_spark.result import Result
    from kpa_spark.spark.tables import to_pandas

    pairs = read_labelled_pairs(spark, arguments.data, arguments.split)
    pairs["label"] = pairs["label"].round()
    if not (pairs["label"] == 1).any():
        raise InputError(f"No pair in {arguments.data} is a match. Label some with 1.")
    if not arguments.result:
        table = measure_sets(spark, {"set": pairs}, settings_of(arguments), arguments.out)
        return {name: float(table[name].iloc[0]) for name in _SHOWN}
    result = Result(spark, arguments.result)
    if not to_pandas(result.arguments.select("arg_id"))["arg_id"].isin(pairs["arg_id"]).any():
        raise InputError(f"{result.path} has no argument of {arguments.data}. Name a run of it.")
    is_given = to_pandas(result.summary)["key_point_id"].isin(pairs["key_point_id"]).any()
    return (coding_scores if is_given else summary_scores)(pairs, to_pandas(result.matches))
