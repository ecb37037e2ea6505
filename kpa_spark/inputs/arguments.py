"""A user's table as arguments, each with an id, or with the reason that it cannot be used."""

import logging
from collections import Counter
from itertools import chain

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from kpa_spark.config import Input
from kpa_spark.errors import InputError
from kpa_spark.inputs.columns import Columns, Wanted
from kpa_spark.inputs.formats.delimited import MAX_CELL
from kpa_spark.inputs.groups import STANCE_HINT, ZEROS, ambiguous_zero, stances, usual_spellings
from kpa_spark.inputs.rows import (
    check_readable,
    filled,
    filled_id,
    first_place,
    no_usable_rows,
    row_counts,
    tally,
    tidy,
)
from kpa_spark.spark.tables import small_table

log = logging.getLogger(__name__)

MAX_TEXT = 100_000
_OTHER_COLUMN = "name another column with --text-column or --stance-column"
_POLIS = "rejected by a Polis moderator"
TEXT_NAMES = (
    *("argument", "text", "comment", "comment-body", "premise", "response", "body"),
    *("arguments", "comments", "argument-text", "comment-text"),
)
ID_NAMES = ("arg_id", "id", "comment-id", "argument-id")


def argument_columns(settings: Input, compare_by: str | None = None) -> Columns:
    return {
        "text": Wanted(TEXT_NAMES, True, "--text-column", settings.text_column, ties=True),
        "id": Wanted(ID_NAMES, False, "--id-column", settings.id_column),
        "topic": Wanted(("topic",), False, "--topic-column", settings.topic_column),
        "stance": Wanted(("stance",), False, "--stance-column", settings.stance_column),
        "subset": Wanted((), False, "--compare-by", compare_by),
        # A Polis export is the table that has both of these.
        "polis_id": Wanted(("comment-id",)),
        "moderated": Wanted(("moderated",)),
    }


def as_arguments(rows: DataFrame, settings: Input) -> DataFrame:
    """`stance` is null where none was given. `reason` is null for a row that can be used."""
    spellings = F.create_map(*map(F.lit, chain(*stances(settings.stance_zero).items())))
    stance = spellings[F.lower(tidy("stance"))]
    reason = (
        F.when(F.col("problem").isNotNull(), F.col("problem"))
        .when(F.col("polis_id").isNotNull() & (tidy("moderated") == "-1"), _POLIS)
        .when(tidy("text") == "", "empty text")
        .when(F.length("text") > MAX_TEXT, f"text over {MAX_TEXT:,} characters")
        .when((tidy("stance") != "") & stance.isNull(), f"unknown stance; {STANCE_HINT}")
    )
    tidied = rows.select(
        "file",
        "line",
        tidy("id").alias("id"),
        F.substring(F.coalesce("text", "raw"), 1, MAX_CELL).alias("text"),
        filled(tidy("topic"), F.lit(" ".join((settings.topic or "").split()))).alias("topic"),
        stance.alias("stance"),
        tidy("stance").alias("given_stance"),
        tidy("subset").alias("subset"),
        reason.alias("reason"),
    )
    content = [F.lower("topic").alias("topic"), F.col("stance"), F.col("text")]
    arg_id = filled_id(content, ["subset", "file", "line"]).alias("arg_id")
    return tidied.select(arg_id, *(name for name in tidied.columns if name != "id"))


def check_arguments(arguments: DataFrame, settings: Input) -> tuple[DataFrame, list[str]]:
    """Refuse input that cannot give a right result. Returns it, in one spelling, and its topics."""
    is_zero = F.col("given_stance").isin(*ZEROS).alias("is_zero")
    groups = tally(arguments.select("*", is_zero), "topic", "stance", "is_zero")
    usable = [group for group in groups if not group.reason]
    if not usable:
        raise no_usable_rows(groups, _OTHER_COLUMN)
    check_readable(groups, settings.max_unreadable, _OTHER_COLUMN)
    sides, zeros = {group.stance for group in usable}, [g.place for g in usable if g.is_zero]
    if zeros and not settings.stance_zero and "pro" in sides and "con" not in sides:
        raise ambiguous_zero(*min(zeros))
    _check_ids(arguments.where(F.col("reason").isNull()))

    uses: Counter[str] = Counter()
    for group in sorted(usable, key=lambda group: group.place):
        uses[group.topic] += group.rows
    usual = usual_spellings(uses)
    if settings.topic and " ".join(settings.topic.split()) not in usual:
        log.warning("--topic was not used, because every argument has a topic of its own.")
    return _respelled(arguments, usual), sorted(set(usual.values()))


def _respelled(arguments: DataFrame, usual: dict[str, str]) -> DataFrame:
    if not (changes := [pair for pair in usual.items() if pair[0] != pair[1]]):
        return arguments
    table = small_table(arguments.sparkSession, changes, "topic string, usual string")
    joined = arguments.join(F.broadcast(table), "topic", "left")
    return joined.withColumn("topic", F.coalesce("usual", "topic")).select(*arguments.columns)


def count_rows(rows: DataFrame) -> tuple[dict[str, int], dict[str, int]]:
    """The counts of rows, and of each other language."""
    groups = tally(rows, "language")
    counts = row_counts(groups, _OTHER_COLUMN)
    for group in groups:
        if group.language and not group.reason:
            log.warning(
                f"{group.rows:,} rows are not English ({group.language}) and will match badly. "
                + first_place(group)
            )
    return counts, {group.language: group.rows for group in groups if group.language}


def _check_ids(arguments: DataFrame) -> None:
    place = F.struct("file", "line")
    uses = arguments.groupBy("arg_id").agg(F.count("*").alias("uses"), F.min(place), F.max(place))
    if repeated := uses.where(F.col("uses") > 1).orderBy("arg_id").first():
        arg_id, _, first, last = repeated
        raise InputError(
            f"Duplicate id {arg_id!r}, in {first.file}, line {first.line}, and in {last.file}, "
            f"line {last.line}. Make the ids unique, name another column with --id-column, or "
            "remove the id column to have ids generated."
        )
