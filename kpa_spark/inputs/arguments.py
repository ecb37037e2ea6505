"""A user's table as arguments, each with an id, or with the reason that it cannot be used."""

import logging
from collections.abc import Sequence
from itertools import chain

import pandas as pd
from pyspark.sql import Column, DataFrame, Row, SparkSession, Window
from pyspark.sql import functions as F

from kpa_spark.config import Input, Settings, listed
from kpa_spark.errors import InputError
from kpa_spark.inputs.columns import Columns, Wanted
from kpa_spark.inputs.formats.delimited import MAX_CELL
from kpa_spark.inputs.groups import (
    STANCE_HINT,
    ZEROS,
    ambiguous_zero,
    check_subsets,
    folded,
    stances,
)
from kpa_spark.inputs.ids import filled, filled_id, tidy
from kpa_spark.inputs.layout import about
from kpa_spark.inputs.origins import COPY, ORIGIN
from kpa_spark.inputs.reader import Table, read_table
from kpa_spark.inputs.rows import check_readable, commonest_first, no_usable_rows, tally
from kpa_spark.inputs.weights import weight_fault, weight_of
from kpa_spark.runs.fingerprint import digest
from kpa_spark.schema import CELLS, PLACE, ROWS
from kpa_spark.spark.tables import collect_together, small_table

log = logging.getLogger(__name__)

MAX_TEXT = 100_000
_LONGEST_TAG = 20
OTHER_COLUMN = "name another column with --text-column or --stance-column"
_POLIS = "rejected by a Polis moderator"
TEXT_NAMES = (
    *("argument", "text", "comment", "comment-body", "premise", "response", "body"),
    *("arguments", "comments", "argument-text", "comment-text"),
)
ID_NAMES = ("arg_id", "id", "comment-id", "argument-id")


def argument_columns(settings: Input, compare_by: str | list[str] | None = None) -> Columns:
    texts: list[str | None] = [*settings.text_columns] or [None]
    return {
        **{
            _text_role(at): Wanted(TEXT_NAMES, True, "--text-column", name, ties=True, prose=True)
            for at, name in enumerate(texts)
        },
        "id": Wanted(ID_NAMES, False, "--id-column", settings.id_column),
        "topic": Wanted(("topic",), False, "--topic-column", settings.topic_column),
        "stance": Wanted(("stance",), False, "--stance-column", settings.stance_column),
        "weight": Wanted((), False, "--weight-column", settings.weight_column),
        **{
            f"subset_{at}": Wanted((), False, "--compare-by", name)
            for at, name in enumerate(listed(compare_by))
        },
        # A Polis export is the table that has both of these.
        "polis_id": Wanted(("comment-id",)),
        "moderated": Wanted(("moderated",)),
        # Polis repeats the comments in its table of votes.
        "polis_votes": Wanted(("total-votes",)),
    }


def read_arguments(
    spark: SparkSession, table: Table, settings: Settings, skip: Sequence[str] = ()
) -> DataFrame:
    """What `as_arguments` makes of a DataFrame, or of files outside the folders to `skip`."""
    columns = argument_columns(settings.input, settings.output.compare_by)
    rows = read_table(spark, table, columns, settings.input.format, skip, settings.input.encoding)
    return as_arguments(rows, settings.input)


def question_tags(settings: Input) -> list[str]:
    """What tells a respondent's answers apart in their ids, if there are several questions."""
    spaceless = ("_".join(name.split()) for name in settings.text_columns)
    return [own if len(own) <= _LONGEST_TAG else digest(own)[:6] for own in spaceless]


def as_arguments(rows: DataFrame, settings: Input) -> DataFrame:
    """`ROWS`, `CELLS` and `ORIGIN`, from the cells that the reader gives."""
    tags = question_tags(settings)
    roles, several = list(map(_text_role, range(max(1, len(tags))))), len(tags) > 1
    spellings = F.create_map(*map(F.lit, chain(*stances(settings.stance_zero).items())))
    subsets = [tidy(name) for name in rows.columns if name.startswith("subset_")]
    in_order = F.concat("file", F.format_string("%012d", "line"))
    asked = F.lit(" ".join(settings.topic.split())) if settings.topic else tidy("text_question")
    tidied = rows.withColumns(
        {
            "id": tidy("id"),
            "text": F.substring(F.coalesce("text", "raw"), 1, MAX_CELL),
            "topic": tidy("topic") if several else filled(tidy("topic"), asked),
            "stance": spellings[F.lower(tidy("stance"))],
            "given_stance": tidy("stance"),
            "subsets": F.array(*subsets).cast("array<string>"),
            "row": F.coalesce("order", in_order),
        }
    )
    content = [F.lower("topic").alias("topic"), *map(F.col, ["stance", *roles])]
    respondent = filled_id(content, ["subsets", "file", "line"]).alias("respondent_id")
    cells = [
        F.struct(
            F.lit(at).alias("question"),
            F.lit(f":{tags[at]}" if several else "").alias("tag"),
            F.substring(F.coalesce(role, "raw", F.lit("")), 1, MAX_CELL).alias("text"),
            F.col(about(role)[0]).alias("text_header"),
            F.col(about(role)[2]).alias("text_doubt"),
        )
        for at, role in enumerate(roles)
    ]
    answers = tidied.select("*", respondent, F.array(*cells).alias("answers"))
    answers = answers.drop("text", *about("text")).select("*", F.inline("answers"))
    is_copy = F.col("polis_id").isNotNull() & F.col("polis_votes").isNotNull()
    question = F.concat_ws(": ", filled(F.col("topic"), F.lit(None)), tidy("text_header"))
    return answers.withColumns(
        {
            "arg_id": F.concat("respondent_id", "tag"),
            "topic": question if several else F.col("topic"),
            "reason": _reason(settings),
            "weight": weight_of(tidy("weight")),
            "given_weight": tidy("weight"),
            "cells": F.when(F.col("question") == 0, F.col("cells")),
            "text_doubt": F.when(is_copy, COPY).otherwise(F.col("text_doubt")),
        }
    ).select(*(ROWS | CELLS), *ORIGIN)


def _text_role(at: int) -> str:
    return f"text_{at}" if at else "text"


def _reason(settings: Input) -> Column:
    """Why a row cannot be used. To one of several questions, an empty cell is a non-answer."""
    is_empty = (tidy("text") == "") & F.lit(len(settings.text_columns) < 2)
    has_no_side = (F.col("given_stance") != "") & F.col("stance").isNull()
    return (
        F.when(F.col("problem").isNotNull(), F.col("problem"))
        .when(F.col("polis_id").isNotNull() & (tidy("moderated") == "-1"), _POLIS)
        .when(is_empty, "empty text")
        .when(F.length("text") > MAX_TEXT, f"text over {MAX_TEXT:,} characters")
        .when(has_no_side, f"unknown stance; {STANCE_HINT}")
        .otherwise(weight_fault(tidy("weight")) if settings.weight_column else F.lit(None))
    )


def check_tables(rows: DataFrame, settings: Input, lists_topics: bool) -> list[DataFrame]:
    """The small tables by which `check_arguments` judges the rows."""
    usable, place = rows.where(F.col("reason").isNull()), F.struct(*PLACE)
    flags = {
        "is_zero": F.col("given_stance").isin(*ZEROS),
        "has_default_topic": F.col("topic") == " ".join((settings.topic or "").split()),
    }
    uses = usable.groupBy("arg_id").agg(F.count("*").alias("uses"), F.min(place), F.max(place))
    return [
        tally(rows.withColumns(flags), "reason", "stance", *flags),
        uses.where(F.col("uses") > 1).orderBy("arg_id").limit(1),
        _spellings(usable).where(F.lit(lists_topics) | (F.col("topic") != F.col("usual"))),
        rows.select(F.posexplode("subsets")).distinct().groupBy("pos").count(),
    ]


def check_arguments(
    rows: DataFrame,
    settings: Settings,
    lists_topics: bool = False,
    checks: Sequence[list[Row]] = (),
) -> tuple[DataFrame, list[str]]:
    """Refuse input that cannot give a right result. `checks` are any collected `check_tables`.

    Gives it back with each topic in one spelling, and on request those topics.
    """
    given = settings.input
    checks = checks or collect_together(*check_tables(rows, given, lists_topics))
    groups, repeated, spellings, subsets = checks
    _check_tally(commonest_first(groups), given)
    for arg_id, _, first, last in repeated:
        raise InputError(
            f"Duplicate id {arg_id!r}, in {first.file}, line {first.line}, and in {last.file}, "
            f"line {last.line}. Make the ids unique, name another column with --id-column, or "
            "remove the id column to have ids generated."
        )
    for at, values in subsets:
        check_subsets(listed(settings.output.compare_by)[at], values)
    if changes := [row for row in spellings if row.topic != row.usual]:
        table = small_table(rows.sparkSession, changes, "topic string, usual string")
        joined = rows.join(F.broadcast(table), "topic", "left")
        rows = joined.withColumn("topic", F.coalesce("usual", "topic")).select(*ROWS)
    return rows, sorted({row.usual for row in spellings}) if lists_topics else []


def _check_tally(groups: list[Row], settings: Input) -> None:
    if not (usable := [group for group in groups if not group.reason]):
        raise no_usable_rows(groups, OTHER_COLUMN)
    check_readable(groups, settings.max_unreadable, OTHER_COLUMN)
    sides, zeros = {group.stance for group in usable}, [g.place for g in usable if g.is_zero]
    if zeros and not settings.stance_zero and "pro" in sides and "con" not in sides:
        raise ambiguous_zero(*min(zeros))
    if settings.topic and not any(group.has_default_topic for group in usable):
        log.warning("--topic was not used, because every argument has a topic of its own.")


def _spellings(rows: DataFrame) -> DataFrame:
    """Each `topic`, with the `usual` one of those that differ from it only in case."""

    @F.pandas_udf("string")  # type: ignore[call-overload]
    def fold(topics: pd.Series) -> pd.Series:
        return topics.map(folded)

    topics = tally(rows, "topic").withColumn("folded", fold("topic"))
    most_used = Window.partitionBy("folded").orderBy(F.desc("rows"), "place")
    return topics.select("topic", F.first("topic").over(most_used).alias("usual"))
