"""`kpa evaluate`."""

import argparse
import json
from typing import TYPE_CHECKING, Any

from kpa_spark.cli import evaluate_coded, evaluate_warrants
from kpa_spark.cli.flags import add_command
from kpa_spark.config import POLICIES, load_settings
from kpa_spark.errors import InputError
from kpa_spark.matching.matcher import open_matcher
from kpa_spark.models.folder import open_model

if TYPE_CHECKING:
    import pandas as pd
    from pyspark.sql import SparkSession

Figures = dict[str, Any]

_EXAMPLE = """\
examples:
  kpa evaluate coded data/coded/dev-surveys --profile fast
  kpa evaluate matching runs/dev --data data/argkp2021
"""


def add_commands(commands: Any) -> None:
    summary = "measure results and models against labelled data"
    parser = add_command(commands, "evaluate", summary, _EXAMPLE)
    measures = parser.add_subparsers(dest="measure", required=True, metavar="MEASURE")
    evaluate_coded.add_measure(measures).set_defaults(run=_run)
    argkp = "a folder with ArgKP-2021's three files, or a table of labelled pairs with their ids"
    sided = "a coded set's folder, or ArgQ's CSV file, of which the test topics count"
    for name, measure, about, data in (
        ("matching", _matching, "mAP, share error, precision, recall and the worst errors", argkp),
        ("grouping", _grouping, "F1, coverage and repeats of a run's key points", argkp),
        ("hierarchy", _hierarchy, "F1 of a matcher's nesting", "ThinkP.jsonl"),
        ("stance", _stance, "accuracy on texts whose side is known", sided),
        ("quality", _quality, "correlation on ArgQ's test topics", "ArgQ's CSV file"),
    ):
        command = measures.add_parser(name, help=about, description=about)
        command.set_defaults(run=_run, figures=measure)
        if data == argkp:
            predictions = "predictions.json, or " if name == "matching" else ""
            command.add_argument("result", metavar="RESULT", help=f"{predictions}a run folder")
            command.add_argument("--split", default="dev", help="which files (default: dev)")
        else:
            shipped = "roberta" if name == "hierarchy" else name
            command.add_argument("--model", default=shipped, help="a folder from `kpa train`")
        if name == "matching":
            cut = command.add_mutually_exclusive_group()
            cut.add_argument("--match-policy", choices=POLICIES, help="(default: the run's own)")
            cut.add_argument("--threshold", type=float, metavar="N", help="least score of a match")
            command.add_argument("--errors", type=int, default=5, metavar="N", help="of each kind")
        if name == "stance":
            command.add_argument("--except-topics", metavar="FILE", help="skip this table's topics")
        command.add_argument("--data", required=True, help=data)
        command.add_argument("--json", action="store_true", help="print the figures as JSON")
    evaluate_warrants.add_measure(measures)


def _run(arguments: argparse.Namespace) -> None:
    from kpa_spark.spark.session import spark_session

    with spark_session() as spark:
        figures = arguments.figures(spark, arguments)
    if arguments.json:
        print(json.dumps(figures))
    elif arguments.measure == "matching":
        from kpa_spark.cli.evaluate_matching import describe_matching

        print(describe_matching(figures))
    else:
        print("\n".join(f"{name:<22}{value:.5f}" for name, value in figures.items()))


def _matching(spark: "SparkSession", arguments: argparse.Namespace) -> Figures:
    from kpa_spark.cli.evaluate_matching import matching_report
    from kpa_spark.inputs.datasets import read_predictions

    predictions = read_predictions(spark, arguments.result)
    pairs = _labels_for(spark, arguments, set(predictions))
    if {key for scores in predictions.values() for key in scores}.isdisjoint(pairs["key_point_id"]):
        raise InputError(
            f"{arguments.result} scores none of the labelled key points. Run `kpa match` with "
            "them, or measure generated key points with `kpa evaluate grouping`."
        )
    return matching_report(
        pairs, predictions, _threshold(spark, arguments), max(0, arguments.errors)
    )


def _threshold(spark: "SparkSession", arguments: argparse.Namespace) -> float:
    from kpa_spark.runs.manifest import MANIFEST, read_manifest
    from kpa_spark.spark.files import Files

    options = {name: getattr(arguments, name) for name in ("threshold", "match_policy")}
    files = Files(spark)
    folder = arguments.result.removesuffix("predictions.json") or "."
    if set(options.values()) == {None} and files.exists(f"{folder}/{MANIFEST}"):
        return read_manifest(files, folder)["settings"]["matching"]["threshold"]
    return load_settings(None, options).matching.least_score


def _grouping(spark: "SparkSession", arguments: argparse.Namespace) -> Figures:
    from kpa_spark.evaluation.grouping import grouping_scores
    from kpa_spark.result import Result
    from kpa_spark.spark.tables import to_pandas

    result = Result(spark, arguments.result)
    pairs = _labels_for(spark, arguments, set(to_pandas(result.arguments)["arg_id"]))
    groups = grouping_scores(pairs, to_pandas(result.matches))
    return {name: float(groups[name].mean()) for name in ("f1", "coverage", "repeats")}


def _labels_for(
    spark: "SparkSession", arguments: argparse.Namespace, arg_ids: set[str]
) -> "pd.DataFrame":
    from kpa_spark.inputs.labels import read_labelled_pairs

    pairs = read_labelled_pairs(spark, arguments.data, arguments.split)
    # A model's probability counts as the answer that it leans to.
    pairs["label"] = pairs["label"].round()
    if arg_ids.isdisjoint(pairs["arg_id"]):
        raise InputError(
            f"{arguments.result} has none of the {arguments.split} arguments in {arguments.data}. "
            "Check --split."
        )
    return pairs


def _hierarchy(spark: "SparkSession", arguments: argparse.Namespace) -> Figures:
    from kpa_spark.evaluation.hierarchy import found_relations, labelled_relations, relation_scores
    from kpa_spark.inputs.datasets import read_thinkp
    from kpa_spark.matching.local import GroupMatcher
    from kpa_spark.selection.hierarchy import nest
    from kpa_spark.spark.worker import Worker

    matcher = open_matcher(arguments.model)
    found, labelled = [], []
    for texts, clusters, edges in read_thinkp(spark, arguments.data).to_numpy():
        makes = GroupMatcher.load(Worker(), "", False, matcher).among(texts)
        found.append(found_relations(nest(texts, makes, [0] * len(texts))))
        labelled.append(labelled_relations(clusters, edges))
    return relation_scores(found, labelled)


def _stance(spark: "SparkSession", arguments: argparse.Namespace) -> Figures:
    from kpa_spark.inputs.columns import Wanted
    from kpa_spark.inputs.datasets import read_stances
    from kpa_spark.inputs.reader import collect_table
    from kpa_spark.prepare.text.claims import stance_opening
    from kpa_spark.prepare.text.splitting import split
    from kpa_spark.spark.worker import Worker

    model, rows = open_model(arguments.model, "stance"), read_stances(spark, arguments.data)
    rows = _test_rows(rows, arguments.data) if (rows["split"] != "").any() else rows
    if arguments.except_topics:
        columns = {"topic": Wanted(("topic",), required=True)}
        skipped = collect_table(spark, [arguments.except_topics], columns)["topic"]
        rows = rows[~rows["topic"].isin(skipped)]
    said = (" ".join(found.sentence for found in split(text)) for text in rows["text"])
    logits = (
        Worker().cross_encoder(model).score(list(map(stance_opening, said)), list(rows["topic"]))
    )
    right = rows["pro"] == (logits > 0)
    return {"accuracy": right.mean(), "worst_topic": right.groupby(rows["topic"]).mean().min()}


def _quality(spark: "SparkSession", arguments: argparse.Namespace) -> Figures:
    import numpy as np

    from kpa_spark.inputs.datasets import read_argq
    from kpa_spark.spark.worker import Worker

    model = open_model(arguments.model, "quality")
    rows = _test_rows(read_argq(spark, arguments.data), arguments.data)
    logits = Worker().cross_encoder(model).score(list(rows["text"]), [""] * len(rows))
    return {"pearson": float(np.corrcoef(logits, rows["quality"])[0, 1])}


def _test_rows(rows: "pd.DataFrame", path: str) -> "pd.DataFrame":
    if not (rows["split"] == "test").any():
        raise InputError(f"{path} has no row whose set is 'test'. Mark the rows to measure on.")
    return rows[rows["split"] == "test"]
