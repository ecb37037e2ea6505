"""The public data sets that the models are trained and measured on."""

import json

import pandas as pd
from pyspark.sql import SparkSession

from kpa_spark.errors import InputError
from kpa_spark.inputs.arguments import TEXT_NAMES
from kpa_spark.inputs.columns import Columns, Wanted
from kpa_spark.inputs.groups import with_groups
from kpa_spark.inputs.reader import collect_table
from kpa_spark.spark.files import Files


def read_argq(spark: SparkSession, path: str) -> pd.DataFrame:
    names = {"text": "argument", "split": "set", "quality": "MACE-P", "stance": "stance_WA"}
    table = _read(spark, path, topic="topic", **names)
    for role in ("quality", "stance"):
        table[role] = pd.to_numeric(table[role], errors="coerce")
        require(table, table[role].notna(), f"{names[role]} must be a number")
    return table


def read_stances(spark: SparkSession, path: str) -> pd.DataFrame:
    """`text, topic, opposite, pro, split` of the texts that have a side.

    `path` is ArgQ's file, a coded set's folder, or a table of `comment`, the `claim` that it holds
    and the `opposite_claim`.
    """
    coded = f"{path}/arguments.csv"
    columns = {
        "text": Wanted(TEXT_NAMES, required=True),
        "topic": Wanted(("topic", "claim"), required=True),
        "stance": Wanted(("stance_WA", "stance"), required=True, unless="opposite"),
        "opposite": Wanted(("opposite_claim",)),
        "split": Wanted(("set",)),
    }
    is_coded = Files(spark).is_folder(path) and Files(spark).exists(coded)
    table = with_groups(read_rows(spark, coded if is_coded else path, columns))
    table["stance"] = table["stance"].mask(
        (table["stance"] == "") & (table["opposite"] != ""), "pro"
    )
    if (sided := table[(table["stance"] != "") & (table["topic"] != "")]).empty:
        raise InputError(f"No text in {path} has a topic and a stance. Fill them in.")
    return sided.assign(pro=sided["stance"] == "pro")


def read_thinkp(spark: SparkSession, path: str) -> pd.DataFrame:
    """One row per hierarchy: its key points, their clusters, and (parent, child) cluster pairs."""
    table = _read(spark, path, key_points="kps", clusters="clusters", relations="relations")
    lists = table[["key_points", "clusters", "relations"]]
    require(table, lists.map(lambda cell: cell[:1] == "[").all(axis=1), "expected JSON lists")
    return lists.map(json.loads)


def read_perspectrum(spark: SparkSession, folder: str) -> pd.DataFrame:
    """`topic, stance, cluster, text`. The texts of a cluster make the same point."""
    files, sides = Files(spark), {"SUPPORT": "pro", "UNDERMINE": "con"}
    names = ("perspectrum_with_answers_v1.0.json", "perspective_pool_v1.0.json")
    contents = [files.read_text(f"{folder}/{name}") for name in names]
    try:
        claims, pool = map(json.loads, contents)
        texts = {entry["pId"]: entry["text"].strip() for entry in pool}
        rows = [
            (claim["text"], sides[cluster["stance_label_3"]], f"{claim['cId']}-{at}", texts[pid])
            for claim in claims
            for at, cluster in enumerate(claim["perspectives"])
            if cluster["stance_label_3"] in sides
            for pid in cluster["pids"]
        ]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{folder} does not hold Perspectrum ({error!r}). Copy its two JSON files unchanged."
        ) from error
    return pd.DataFrame(rows, columns=["topic", "stance", "cluster", "text"])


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
    columns = {role: Wanted((name,), required=True, whole=True) for role, name in names.items()}
    return read_rows(spark, path, columns)


def read_rows(spark: SparkSession, path: str, columns: Columns) -> pd.DataFrame:
    if (table := collect_table(spark, [path], columns)).empty:
        raise InputError(f"{path} has no rows. Add them below the header.")
    return table


def require(table: pd.DataFrame, holds: pd.Series, problem: str) -> None:
    for row in table[~holds].itertuples():
        raise InputError(f"{row.file}, line {row.line}: {problem}.")
