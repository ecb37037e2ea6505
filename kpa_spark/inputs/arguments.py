"""A user's table as arguments, each with an id, or with the reason that it cannot be used."""

import logging
from collections.abc import Sequence
from itertools import chain

import pandas as pd
from pyspark.sql import DataFrame, Row, SparkSession, Window
from pyspark.sql import functions as F

from kpa_spark.config import Input, Settings
from kpa_spark.errors import InputError
from kpa_spark.inputs.columns import Columns, Wanted
from kpa_spark.inputs.formats.delimited import MAX_CELL
from kpa_spark.inputs.groups import STANCE_HINT, ZEROS, ambiguous_zero, folded, stances
from kpa_spark.inputs.ids import filled, filled_id, tidy
from kpa_spark.inputs.origins import COPY, ORIGIN
from kpa_spark.inputs.reader import Table, read_table
from kpa_spark.inputs.rows import check_readable, commonest_first, no_usable_rows, tally
from kpa_spark.schema import PLACE, ROWS
from kpa_spark.spark.tables import collect_together, small_table

log = logging.getLogger(__name__)

MAX_TEXT = 100_000
MAX_SUBSETS = 200
OTHER_COLUMN = "name another column with --text-column or --stance-column"
_POLIS = "rejected by a Polis moderator"
TEXT_NAMES = (
    *("argument", "text", "comment", "comment-body", "premise", "response", "body"),
    *("arguments", "comments", "argument-text", "comment-text"),
)
ID_NAMES = ("arg_id", "id", "comment-id", "argument-id")


def argument_columns(settings: Input, compare_by: str | None = None) -> Columns:
    return {
        "text": Wanted(
            TEXT_NAMES, True, "--text-column", settings.text_column, ties=True, prose=True
        ),
        "id": Wanted(ID_NAMES, False, "--id-column", settings.id_column),
        "topic": Wanted(("topic",), False, "--topic-column", settings.topic_column),
        "stance": Wanted(("stance",), False, "--stance-column", settings.stance_column),
        "subset": Wanted((), False, "--compare-by", compare_by),
        # A Polis export is the table that has both of these.
        "polis_id": Wanted(("comment-id",)),
        "moderated": Wanted(("moderated",)),
        # Polis repeats the comments in its table of votes.
        "polis_votes": Wanted(("total-votes",)),
    }


def read_arguments(
    spark: SparkSession, table: Table, settings: Settings, skip: Sequence[str] = ()
) -> DataFrame:
    """`ROWS` and `ORIGIN`, from a DataFrame or from files outside the folders to `skip`."""
    columns = argument_columns(settings.input, settings.output.compare_by)
    rows = read_table(spark, table, columns, settings.input.format, skip, settings.input.encoding)
    return as_arguments(rows, settings.input)


def as_arguments(rows: DataFrame, settings: Input) -> DataFrame:
    """`ROWS` and `ORIGIN`, from the cells that the reader gives."""
    spellings = F.create_map(*map(F.lit, chain(*stances(settings.stance_zero).items())))
    stance = spellings[F.lower(tidy("stance"))]
    reason = (
        F.when(F.col("problem").isNotNull(), F.col("problem"))
        .when(F.col("polis_id").isNotNull() & (tidy("moderated") == "-1"), _POLIS)
        .when(tidy("text") == "", "empty text")
        .when(F.length("text") > MAX_TEXT, f"text over {MAX_TEXT:,} characters")
        .when((tidy("stance") != "") & stance.isNull(), f"unknown stance; {STANCE_HINT}")
    )
    asked = F.lit(" ".join(settings.topic.split())) if settings.topic else tidy("text_question")
    is_copy = F.col("polis_id").isNotNull() & F.col("polis_votes").isNotNull()
    tidied = rows.select(
        "file",
        "line",
        tidy("id").alias("id"),
        F.substring(F.coalesce("text", "raw"), 1, MAX_CELL).alias("text"),
        filled(tidy("topic"), asked).alias("topic"),
        stance.alias("stance"),
        tidy("stance").alias("given_stance"),
        tidy("subset").alias("subset"),
        reason.alias("reason"),
        "text_header",
        F.when(is_copy, COPY).otherwise(F.col("text_doubt")).alias("text_doubt"),
    )
    content = [F.lower("topic").alias("topic"), F.col("stance"), F.col("text")]
    arg_id = filled_id(content, ["subset", "file", "line"]).alias("arg_id")
    return tidied.select("*", arg_id).select(*ROWS, *ORIGIN)


def check_arguments(
    rows: DataFrame, settings: Settings, lists_topics: bool = False
) -> tuple[DataFrame, list[str]]:
    """Refuse input that cannot give a right result.

    Gives it back with each topic in one spelling, and on request those topics.
    """
    given, usable = settings.input, rows.where(F.col("reason").isNull())
    flags = {
        "is_zero": F.col("given_stance").isin(*ZEROS),
        "has_default_topic": F.col("topic") == " ".join((given.topic or "").split()),
    }
    place = F.struct(*PLACE)
    uses = usable.groupBy("arg_id").agg(F.count("*").alias("uses"), F.min(place), F.max(place))
    groups, repeated, spellings, subsets = collect_together(
        tally(rows.withColumns(flags), "reason", "stance", *flags),
        uses.where(F.col("uses") > 1).orderBy("arg_id").limit(1),
        _spellings(usable).where(F.lit(lists_topics) | (F.col("topic") != F.col("usual"))),
        rows.select("subset").distinct().limit(MAX_SUBSETS + 1),
    )
    _check_tally(commonest_first(groups), given)
    for arg_id, _, first, last in repeated:
        raise InputError(
            f"Duplicate id {arg_id!r}, in {first.file}, line {first.line}, and in {last.file}, "
            f"line {last.line}. Make the ids unique, name another column with --id-column, or "
            "remove the id column to have ids generated."
        )
    if len(subsets) > MAX_SUBSETS:
        raise InputError(
            f"The column {settings.output.compare_by!r} has more than {MAX_SUBSETS} values, too "
            "many to compare. Group them, such as dates into years, or change --compare-by."
        )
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
