"""What `kpa evaluate` does once its flags are read: a function for each measure. It loads Spark."""

import argparse
import json
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from pyspark.sql import SparkSession

from kpa_spark.cli.flags import settings_of
from kpa_spark.config import Input, load_settings
from kpa_spark.errors import InputError
from kpa_spark.evaluation.coded import coding_scores, summary_scores
from kpa_spark.evaluation.grouping import grouping_scores
from kpa_spark.evaluation.hierarchy import found_relations, labelled_relations, relation_scores
from kpa_spark.evaluation.report import describe_matching, matching_report
from kpa_spark.evaluation.runs import measure_sets
from kpa_spark.evaluation.themes import b_cubed
from kpa_spark.inputs.columns import Wanted
from kpa_spark.inputs.datasets import read_argq, read_predictions, read_stances, read_thinkp
from kpa_spark.inputs.key_points import read_key_points
from kpa_spark.inputs.labels import read_labelled_pairs
from kpa_spark.inputs.reader import collect_table
from kpa_spark.matching.local import GroupMatcher
from kpa_spark.matching.matcher import open_matcher
from kpa_spark.models.folder import open_model
from kpa_spark.prepare.text.claims import stance_opening
from kpa_spark.prepare.text.splitting import split
from kpa_spark.result import Result
from kpa_spark.runs.manifest import MANIFEST, read_manifest
from kpa_spark.schema import GROUP, KeyPoint
from kpa_spark.selection.clusters import average_linkage
from kpa_spark.selection.hierarchy import link_chances, nest
from kpa_spark.selection.themes import Themer
from kpa_spark.spark.files import Files
from kpa_spark.spark.session import spark_session
from kpa_spark.spark.tables import to_pandas
from kpa_spark.spark.worker import Worker
from kpa_spark.warrants.accuracy import describe_runs, measure_scorers
from kpa_spark.warrants.tables import read_named

# The cosines, in hundredths, at which plain clusters are tried as themes.
_CUTS = range(5, 100, 5)
Figures = dict[str, Any]
_CODED = ["coding_f1", "precision", "recall", "count_error", "summary_f1", "points_per_true_point"]


def run(arguments: argparse.Namespace) -> None:
    """Print the figures of the measure that is named."""
    measures = (coded, matching, grouping, hierarchy, themes, stance, quality, warrants)
    measure = next(each for each in measures if each.__name__ == arguments.measure)
    describe = {"matching": describe_matching, "warrants": describe_runs}.get(arguments.measure)
    with spark_session() as spark:
        figures = measure(spark, arguments)
    print(json.dumps(figures) if arguments.json else (describe or _listed)(figures))


def _listed(figures: Figures) -> str:
    return "\n".join(f"{name:<22}{value:.5f}" for name, value in figures.items())


def warrants(spark: SparkSession, arguments: argparse.Namespace) -> Figures:
    return measure_scorers(arguments.model, read_named(spark, arguments.data))


def matching(spark: SparkSession, arguments: argparse.Namespace) -> Figures:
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


def _threshold(spark: SparkSession, arguments: argparse.Namespace) -> float:
    options = {name: getattr(arguments, name) for name in ("threshold", "match_policy")}
    files = Files(spark)
    folder = arguments.result.removesuffix("predictions.json") or "."
    if set(options.values()) == {None} and files.exists(f"{folder}/{MANIFEST}"):
        return read_manifest(files, folder)["settings"]["matching"]["threshold"]
    return load_settings(None, options).matching.least_score


def grouping(spark: SparkSession, arguments: argparse.Namespace) -> Figures:
    result = Result(spark, arguments.result)
    pairs = _labels_for(spark, arguments, _ids(result))
    groups = grouping_scores(pairs, to_pandas(result.matches))
    return {name: float(groups[name].mean()) for name in ("f1", "coverage", "repeats")}


def _ids(result: Result) -> set[str]:
    return {row.arg_id for row in result.arguments.select("arg_id").collect()}


def _labels_for(
    spark: SparkSession, arguments: argparse.Namespace, arg_ids: set[str] | None = None
) -> pd.DataFrame:
    pairs = read_labelled_pairs(spark, arguments.data, arguments.split)
    # A model's probability counts as the answer that it leans to.
    pairs["label"] = pairs["label"].round()
    if arg_ids is not None and arg_ids.isdisjoint(pairs["arg_id"]):
        raise InputError(
            f"{arguments.result} has none of the {arguments.split} arguments in {arguments.data}. "
            "Check --split."
        )
    return pairs


def hierarchy(spark: SparkSession, arguments: argparse.Namespace) -> Figures:
    matcher = open_matcher(arguments.model)
    found, labelled = [], []
    for texts, clusters, edges in read_thinkp(spark, arguments.data).to_numpy():
        makes = link_chances(texts, GroupMatcher.load(Worker(), "", False, matcher))
        found.append(found_relations(nest(makes)))
        labelled.append(labelled_relations(clusters, edges))
    return relation_scores(found, labelled)


def themes(spark: SparkSession, arguments: argparse.Namespace) -> Figures:
    """With written and with quoted headings, and for plain clusters: as many, and at their best."""
    fitted, writer = open_matcher("encoder"), open_model(arguments.model, "writer")
    points = [point for point in read_key_points(spark, [arguments.data], Input()) if point.theme]
    if not points:
        raise InputError(f"No key point in {arguments.data} has a theme. Add a column theme.")
    rows = []
    for (topic, stance), table in pd.DataFrame(points).groupby(GROUP):
        matcher = GroupMatcher.load(Worker(), topic, bool(stance), fitted)
        own = [KeyPoint(topic, stance, "", wording) for wording in table["key_point"]]
        write = partial(Worker().writer(writer).headings, topic)
        themers = {
            "written": Themer.fitted(writer.spec["themes"], write),
            "quoted": Themer.fitted(fitted.themes),
        }
        found: dict[Any, list[Any]] = {
            name: [point.theme for point in themer.themed(own, [None] * len(own), matcher)]
            for name, themer in themers.items()
        }
        for cut in _CUTS:
            parts = average_linkage(matcher.vectors(list(table["key_point"])), cut / 100)
            found[cut] = [min(part) for at in range(len(own)) for part in parts if at in part]
        sizes = {cut: abs(len(set(found[cut])) - len(set(found["written"]))) for cut in _CUTS}
        found["as_many_clusters"] = found[min(sizes, key=sizes.__getitem__)]
        rows.append({name: b_cubed(each, list(table["theme"])) for name, each in found.items()})
    means = pd.DataFrame(rows).mean()
    return {**means.drop(list(_CUTS)), "clusters_at_best": means[list(_CUTS)].max()}


def stance(spark: SparkSession, arguments: argparse.Namespace) -> Figures:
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


def quality(spark: SparkSession, arguments: argparse.Namespace) -> Figures:
    model = open_model(arguments.model, "quality")
    rows = _test_rows(read_argq(spark, arguments.data), arguments.data)
    logits = Worker().cross_encoder(model).score(list(rows["text"]), [""] * len(rows))
    return {"pearson": float(np.corrcoef(logits, rows["quality"])[0, 1])}


def _test_rows(rows: pd.DataFrame, path: str) -> pd.DataFrame:
    if not (rows["split"] == "test").any():
        raise InputError(f"{path} has no row whose set is 'test'. Mark the rows to measure on.")
    return rows[rows["split"] == "test"]


def coded(spark: SparkSession, arguments: argparse.Namespace) -> dict[str, float]:
    result = Result(spark, arguments.result) if arguments.result else None
    pairs = _labels_for(spark, arguments, _ids(result) if result else None)
    if not (pairs["label"] == 1).any():
        raise InputError(f"No pair in {arguments.data} is a match. Label some with 1.")
    if not result:
        table = measure_sets(spark, {"set": pairs}, settings_of(arguments), arguments.out)
        return {name: float(table[name].iloc[0]) for name in _CODED}
    is_given = to_pandas(result.summary)["key_point_id"].isin(pairs["key_point_id"]).any()
    return (coding_scores if is_given else summary_scores)(pairs, to_pandas(result.matches))
