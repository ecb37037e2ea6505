"""Tables of warrants: to be scored, to learn from, or as candidates for a summary."""

import logging
from collections.abc import Sequence
from pathlib import PurePath

import pandas as pd
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from kpa_spark.config import Input, Settings, WarrantInput
from kpa_spark.errors import InputError
from kpa_spark.inputs.columns import Columns, Wanted
from kpa_spark.inputs.datasets import read_rows, require
from kpa_spark.inputs.groups import check_topics, with_groups
from kpa_spark.inputs.ids import filled_id, tidy
from kpa_spark.inputs.reader import Table, collect_table, name_of, read_table

log = logging.getLogger(__name__)

MAX_LENGTH = 10_000
TEXTS = ["claim", "reason", "warrant", "warrant0", "warrant1"]
_LABEL_HINT = "write 0 or 1, for the right warrant"


def read_warrant_rows(
    spark: SparkSession, table: Table, settings: Settings, skip: str
) -> DataFrame:
    """Rows of one `warrant`, or of two, where that is null. `problem` is null for a usable row."""
    columns = _columns(settings.warrant_input, settings.input.id_column)
    rows = read_table(spark, table, columns, settings.input.format, [skip], settings.input.encoding)
    two = F.col("warrant0").isNotNull() | F.col("warrant1").isNotNull()
    read = {"claim": F.lit(True), "reason": F.lit(True), "warrant": ~two}
    texts = {name: F.when(read.get(name, two), tidy(name)) for name in TEXTS}
    label = F.when(two & (tidy("label") != ""), F.regexp_replace(tidy("label"), r"\.0$", ""))
    problem = F.coalesce(
        "problem",
        *(F.when(text == "", f"empty {name}") for name, text in texts.items()),
        *(
            F.when(F.length(text) > MAX_LENGTH, f"{name} over {MAX_LENGTH:,} characters")
            for name, text in texts.items()
        ),
        F.when(~label.isin("0", "1"), f"unknown label; {_LABEL_HINT}, or leave it empty"),
    )
    tidied = rows.select(
        "file",
        "line",
        "raw",
        tidy("id").alias("id"),
        *(text.alias(name) for name, text in texts.items()),
        label.alias("label"),
        problem.alias("problem"),
    )
    return tidied.withColumn("id", filled_id(TEXTS, ["file", "line"]))


def read_choices(spark: SparkSession, path: str) -> pd.DataFrame:
    """Labelled pairs of warrants. Where no `debate` is given, each claim is its own."""
    columns = _columns(WarrantInput(), None)
    texts = [name for name in TEXTS if name != "warrant"]
    wanted = {name: Wanted(columns[name].names, required=True) for name in [*texts, "label"]}
    debate = Wanted(("debate", "debateTitle", "topic"))
    rows = read_rows(spark, path, wanted | {"debate": debate})
    for name in texts:
        rows[name] = rows[name].str.split().str.join(" ")
        require(rows, rows[name] != "", f"the {name} is empty; fill it in or remove the row")
    labels = pd.to_numeric(rows["label"], errors="coerce")
    require(rows, labels.isin([0, 1]), f"unknown label; {_LABEL_HINT}")
    debates = rows["debate"].where(rows["debate"] != "", rows["claim"])
    return rows.assign(label=labels.astype(int), debate=debates).reset_index(drop=True)


def read_candidates(
    spark: SparkSession, table: Table, settings: Input, topics: list[str]
) -> list[tuple[str, str, str]]:
    """Each candidate's topic, stance and text. An empty topic or stance stands for all."""
    columns = {
        "topic": Wanted(("topic", settings.topic_column or "topic")),
        "stance": Wanted(("stance", settings.stance_column or "stance")),
        "warrant": Wanted(("warrant", "warrants", "text"), required=True),
    }
    rows = collect_table(spark, table, columns)
    if rows.empty:
        raise InputError(f"There are no warrants in {name_of(table)}. Add one per row.")
    problem = f"the warrant is empty or over {MAX_LENGTH:,} characters; correct or remove the row"
    require(rows, rows["warrant"].str.len().between(1, MAX_LENGTH), problem)
    spaced = rows["warrant"].str.split().str.join(" ")
    rows = with_groups(rows, settings.stance_zero, topics).assign(warrant=spaced)[list(columns)]
    check_topics(rows["topic"], topics, "warrants")
    if len(unused := rows["topic"][~rows["topic"].isin(["", *topics])]):
        log.warning(
            f"{len(unused):,} warrants are for a topic with no arguments, as {min(unused)!r}."
        )
    return sorted(set(rows.itertuples(index=False, name=None)))


def _columns(settings: WarrantInput, id_column: str | None) -> Columns:
    def named(role: str, *others: str, needed: bool = True, unless: str | None = None) -> Wanted:
        given = getattr(settings, f"{role}_column")
        return Wanted((role, *others), needed, f"--{role}-column", given, unless)

    return {
        "claim": named("claim", "conclusion"),
        "reason": named("reason", "premise"),
        "warrant": named("warrant", needed=False),
        "warrant0": named("warrant0", unless="warrant"),
        "warrant1": named("warrant1", unless="warrant"),
        "label": Wanted(("correctLabelW0orW1", "label")),
        "id": Wanted(("#id", "id"), False, "--id-column", id_column),
    }


def read_named(spark: SparkSession, paths: Sequence[str]) -> dict[str, pd.DataFrame]:
    """Each table of choices by its file's name, or by its path where two share a name."""
    names = [PurePath(path).name for path in paths]
    unique = (n if names.count(n) == 1 else path for n, path in zip(names, paths, strict=True))
    return {name: read_choices(spark, path) for name, path in zip(unique, paths, strict=True)}
