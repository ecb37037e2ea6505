"""Labelled pairs, as `topic, stance, arg_id, text, key_point_id, key_point, label`.

The label is 1 for a match, 0 for none, a probability between them, or NaN if undecided.
"""

import math
from collections.abc import Sequence

import pandas as pd
from pyspark.sql import SparkSession

from kpa_spark.config import Input
from kpa_spark.errors import InputError
from kpa_spark.inputs.arguments import ID_NAMES, TEXT_NAMES
from kpa_spark.inputs.columns import Wanted
from kpa_spark.inputs.datasets import read_rows, require
from kpa_spark.inputs.groups import with_groups
from kpa_spark.inputs.key_points import for_topics, read_key_points
from kpa_spark.models.roles import NO_POINT, OPPOSING, POINT
from kpa_spark.schema import generated_id
from kpa_spark.spark.files import Files

PAIR = ["arg_id", "key_point_id"]
_COLUMNS = ["topic", "stance", "arg_id", "text", "key_point_id", "key_point", "label"]
_TEXT = Wanted((*TEXT_NAMES, "sentence"), required=True)
_LABEL = Wanted(("label", "match"), required=True)
_GROUP = {"topic": Wanted(("topic",)), "stance": Wanted(("stance",))}
_FILES = ("arguments", "key_points", "labels")
_ROLES = {"key point": POINT, "other point": POINT, NO_POINT: NO_POINT, OPPOSING: OPPOSING}
_WORDS = {"yes": "1", "true": "1", "match": "1", "no": "0", "false": "0", "no match": "0"}


def read_labelled_pairs(spark: SparkSession, path: str, split: str) -> pd.DataFrame:
    """`path` is one flat table, a coded set's folder, or one with ArgKP's files for `split`."""
    files = Files(spark)
    # Spark writes a flat table as a folder, too.
    for ending, name in ((".csv", ".csv"), ("_*.csv", f"_{split}.csv")):
        if files.is_folder(path) and any(files.glob(f"{path}/{n}{ending}") for n in _FILES[1:]):
            return _three_files(spark, *(f"{path}/{file}{name}" for file in _FILES))[_COLUMNS]
    return _flat(spark, path)[_COLUMNS]


def read_training_pairs(spark: SparkSession, paths: Sequence[str]) -> pd.DataFrame:
    """The pairs of several sets, with the `source` that each is from and a key point's `reworded`.

    Where a set is labelled sentence by sentence, `text` is a sentence and has a `role`, and a key
    point may have a `theme`.
    """
    tables = []
    for source, path in enumerate(paths):
        pairs = read_labelled_pairs(spark, path, "train")
        pairs = pairs.assign(reworded=pairs["key_point"], theme="", role=None, source=source)
        if Files(spark).is_folder(path) and Files(spark).exists(f"{path}/sentences.csv"):
            pairs = _by_sentence(spark, path, pairs)
        tables.append(pairs.assign(**{name: f"{source}:" + pairs[name] for name in PAIR}))
    return pd.concat(tables, ignore_index=True)


def _by_sentence(spark: SparkSession, folder: str, pairs: pd.DataFrame) -> pd.DataFrame:
    needed = ("arg_id", "sentence", "role", "key_point_ids")
    columns = {name: Wanted((name,), name in needed) for name in (*needed, "borderline_ids")}
    rows = read_rows(spark, f"{folder}/sentences.csv", columns)
    require(rows, rows["role"].isin(_ROLES), f"the role must be one of: {', '.join(_ROLES)}")
    require(rows, rows["arg_id"].isin(pairs["arg_id"]), "no such argument; correct its arg_id")
    require(rows, rows["sentence"] != "", "the sentence is empty; fill it in or remove the row")
    own = pairs.groupby("arg_id")["key_point_id"].agg(set)
    named = (rows["key_point_ids"] + " " + rows["borderline_ids"]).str.split().map(set)
    require(
        rows, named <= rows["arg_id"].map(own), "no such key point in its group; correct its id"
    )

    columns = {name: Wanted((name,)) for name in ("key_point_id", "reworded", "theme")}
    points = read_rows(spark, f"{folder}/key_points.csv", columns)
    wordings = dict(points[points["reworded"] != ""][["key_point_id", "reworded"]].to_numpy())
    themes = dict(points[["key_point_id", "theme"]].to_numpy())
    table = rows.merge(pairs.drop(columns="role"), on="arg_id")
    labels = [
        1.0 if point in sure.split() else math.nan if point in borderline.split() else 0.0
        for point, sure, borderline in table[
            ["key_point_id", "key_point_ids", "borderline_ids"]
        ].values
    ]
    reworded = table["key_point_id"].map(wordings).fillna(table["key_point"])
    table = table.assign(text=table["sentence"], role=table["role"].map(_ROLES))
    theme = table["key_point_id"].map(themes).fillna("")
    return table.assign(label=labels, reworded=reworded, theme=theme)[list(pairs)]


def _flat(spark: SparkSession, path: str) -> pd.DataFrame:
    """Only the listed pairs count, and an empty label is undecided."""
    columns = {
        "text": _TEXT,
        "key_point": Wanted(("key_point",), required=True),
        "label": _LABEL,
        "arg_id": Wanted(("arg_id",)),
        "key_point_id": Wanted(("key_point_id", "kp_id")),
    }
    pairs = _with_labels(with_groups(read_rows(spark, path, columns | _GROUP)))
    for id_column, text in (("arg_id", "text"), ("key_point_id", "key_point")):
        require(pairs, pairs[text] != "", f"the {text} is empty; fill it in or remove the row")
        made = list(map(generated_id, pairs["topic"], pairs["stance"], pairs[text]))
        pairs[id_column] = pairs[id_column].mask(
            pairs[id_column] == "", pd.Series(made, pairs.index)
        )
        first = pairs.groupby(id_column)[text].transform("first")
        require(pairs, pairs[text] == first, f"an earlier {text} has this {id_column}; change it")
    pairs = pairs.drop_duplicates(_COLUMNS)
    require(pairs, ~pairs.duplicated(PAIR), "an earlier row labels this pair otherwise; remove one")
    return pairs.reset_index(drop=True)


def _three_files(
    spark: SparkSession, arguments_file: str, key_points_file: str, labels_file: str
) -> pd.DataFrame:
    """Every pair of a topic and stance counts, and one that has no label is undecided."""
    ids = {name: Wanted((name,), required=True) for name in PAIR}
    columns = {"arg_id": Wanted(ID_NAMES, required=True), "text": _TEXT}
    arguments = with_groups(read_rows(spark, arguments_file, columns | _GROUP))
    require(arguments, ~arguments["arg_id"].duplicated(), "duplicate arg_id; make it unique")
    given = read_key_points(spark, [key_points_file], Input())
    points = pd.DataFrame(for_topics(given, list(arguments["topic"].unique()), check=False))
    pairs = arguments.merge(points, on=list(_GROUP))
    if pairs.empty:
        raise InputError(
            f"No key point in {key_points_file} has the topic and stance of an argument in "
            f"{arguments_file}. Spell them alike."
        )

    labels = _with_labels(read_rows(spark, labels_file, ids | {"label": _LABEL}))
    require(labels, ~labels.duplicated(PAIR), "this pair is labelled twice; remove one")
    known = labels.set_index(PAIR).index.isin(pairs.set_index(PAIR).index)
    require(labels, pd.Series(known, labels.index), "no such pair in one topic; correct its ids")
    return pairs.merge(labels[[*PAIR, "label"]], on=PAIR, how="left")


def _with_labels(table: pd.DataFrame) -> pd.DataFrame:
    written = table["label"].str.lower().replace(_WORDS).str.replace(",", ".")
    labels = pd.to_numeric(written, errors="coerce").astype(float)
    problem = "write the label as 1 or 0 (or yes or no), or leave it empty if undecided"
    require(table, labels.between(0, 1) | (written == ""), problem)
    return table.assign(label=labels)
