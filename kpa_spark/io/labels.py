"""Labelled pairs, as `topic, stance, arg_id, text, key_point_id, key_point, label`.

The label is 1 for a match, 0 for none, a probability between them, or NaN if undecided.
"""

import pandas as pd
from pyspark.sql import SparkSession

from kpa_spark.config import Input
from kpa_spark.errors import InputError
from kpa_spark.io.arguments import ID_NAMES, TEXT_NAMES
from kpa_spark.io.columns import Wanted
from kpa_spark.io.datasets import read_rows, require
from kpa_spark.io.files import Files
from kpa_spark.io.groups import with_groups
from kpa_spark.io.key_points import for_topics, read_key_points
from kpa_spark.models.key_point import generated_id

PAIR = ["arg_id", "key_point_id"]
_COLUMNS = ["topic", "stance", "arg_id", "text", "key_point_id", "key_point", "label"]
_TEXT = Wanted((*TEXT_NAMES, "sentence"), required=True)
_LABEL = Wanted(("label", "match"), required=True)
_GROUP = {"topic": Wanted(("topic",)), "stance": Wanted(("stance",))}
_WORDS = {"yes": "1", "true": "1", "match": "1", "no": "0", "false": "0", "no match": "0"}


def read_labelled_pairs(spark: SparkSession, path: str, split: str) -> pd.DataFrame:
    """`path` is one flat table, or a folder with the shared task's three files for `split`."""
    files = Files(spark)
    names = [f"{path}/{name}_{split}.csv" for name in ("arguments", "key_points", "labels")]
    # Spark writes a flat table as a folder, too.
    if files.is_folder(path) and files.glob(f"{path}/{{arguments,key_points,labels}}_*.csv"):
        return _three_files(spark, *names)[_COLUMNS]
    return _flat(spark, path)[_COLUMNS]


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
