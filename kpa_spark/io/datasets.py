"""The public data sets that the models are trained and measured on."""

import json

import pandas as pd
from pyspark.sql import SparkSession

from kpa_spark.config import Input
from kpa_spark.errors import InputError
from kpa_spark.io.columns import Wanted
from kpa_spark.io.files import Files
from kpa_spark.io.key_points import read_key_points
from kpa_spark.io.reader import collect_table
from kpa_spark.io.stances import STANCE_HINT, STANCES


def read_labelled_pairs(spark: SparkSession, folder: str, split: str) -> pd.DataFrame:
    """Every pair of the shared task's three files, with NaN as the label of an undecided one."""
    arguments = _read(
        spark,
        f"{folder}/arguments_{split}.csv",
        arg_id="arg_id",
        text="argument",
        topic="topic",
        stance="stance",
    )
    _require(arguments, ~arguments["arg_id"].duplicated(), "duplicate arg_id; make it unique")
    arguments["stance"] = arguments["stance"].str.lower().map(STANCES)
    _require(arguments, arguments["stance"].notna(), f"unknown stance; {STANCE_HINT}")
    arguments["topic"] = arguments["topic"].str.split().str.join(" ")
    points = pd.DataFrame(read_key_points(spark, [f"{folder}/key_points_{split}.csv"], Input()))
    pairs = arguments[["topic", "stance", "arg_id", "text"]].merge(
        points[["topic", "stance", "key_point_id", "key_point"]], on=["topic", "stance"]
    )

    keys = ["arg_id", "key_point_id"]
    labels = _read(spark, f"{folder}/labels_{split}.csv", **{key: key for key in [*keys, "label"]})
    labels["label"] = pd.to_numeric(labels["label"], errors="coerce")
    _require(labels, labels["label"].isin([0, 1]), "the label must be 0 or 1")
    _require(labels, ~labels.duplicated(keys), "this pair is labelled twice; remove one")
    known = labels.set_index(keys).index.isin(pairs.set_index(keys).index)
    _require(labels, pd.Series(known, labels.index), "no such pair in one topic; correct its ids")
    return pairs.merge(labels[[*keys, "label"]], on=keys, how="left")


def read_argq(spark: SparkSession, path: str) -> pd.DataFrame:
    names = {"text": "argument", "split": "set", "quality": "MACE-P", "stance": "stance_WA"}
    table = _read(spark, path, topic="topic", **names)
    for role in ("quality", "stance"):
        table[role] = pd.to_numeric(table[role], errors="coerce")
        _require(table, table[role].notna(), f"{names[role]} must be a number")
    return table


def read_thinkp(spark: SparkSession, path: str) -> pd.DataFrame:
    """One row per hierarchy: its key points, their clusters, and (parent, child) cluster pairs."""
    table = _read(spark, path, key_points="kps", clusters="clusters", relations="relations")
    lists = table[["key_points", "clusters", "relations"]]
    _require(table, lists.map(lambda cell: cell[:1] == "[").all(axis=1), "expected JSON lists")
    return lists.map(json.loads)


def read_predictions(spark: SparkSession, path: str) -> dict[str, dict[str, float]]:
    """`path` is a file in the shared task's format, or a run folder that holds one."""
    files = Files(spark)
    file = f"{path}/predictions.json" if files.is_folder(path) else path
    text = files.read_text(file)
    try:
        return {
            arg_id: {key: float(score) for key, score in scores.items()}
            for arg_id, scores in json.loads(text).items()
        }
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(
            f"{file} holds no predictions ({error}). Give JSON of the form "
            "{arg_id: {key_point_id: score}}, as `kpa match` writes it."
        ) from error


def _read(spark: SparkSession, path: str, **names: str) -> pd.DataFrame:
    columns = {role: Wanted((name,), required=True) for role, name in names.items()}
    if (table := collect_table(spark, [path], columns)).empty:
        raise InputError(f"{path} has no rows. Add them below the header.")
    return table


def _require(table: pd.DataFrame, holds: pd.Series, problem: str) -> None:
    for row in table[~holds].itertuples():
        raise InputError(f"{row.file}, line {row.line}: {problem}.")
