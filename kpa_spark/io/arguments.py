"""A user's table as arguments, each with an id, or with the reason that it cannot be used."""

import hashlib
import logging
from itertools import chain

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from kpa_spark.config import Input
from kpa_spark.errors import InputError
from kpa_spark.io.columns import Columns, Wanted
from kpa_spark.io.stances import STANCE_HINT, STANCES

log = logging.getLogger(__name__)

MAX_TEXT = 100_000
_POLIS = "rejected by a Polis moderator"
_TEXT_NAMES = ("argument", "text", "comment", "comment-body", "premise", "response", "body")


def argument_columns(settings: Input, compare_by: str | None = None) -> Columns:
    return {
        "text": Wanted(_TEXT_NAMES, True, "--text-column", settings.text_column),
        "id": Wanted(("arg_id", "id", "comment-id"), False, "--id-column", settings.id_column),
        "topic": Wanted(("topic",), False, "--topic-column", settings.topic_column),
        "stance": Wanted(("stance",), False, "--stance-column", settings.stance_column),
        "subset": Wanted((), False, "--compare-by", compare_by),
        # A Polis export is the table that has both of these.
        "polis_id": Wanted(("comment-id",)),
        "moderated": Wanted(("moderated",)),
    }


def as_arguments(rows: DataFrame, topic: str | None) -> DataFrame:
    """`stance` is null where none was given. `reason` is null for a row that can be used."""
    spellings = F.create_map(*map(F.lit, chain(*STANCES.items())))
    stance = spellings[F.lower(_tidy("stance"))]
    reason = (
        F.when(F.col("problem").isNotNull(), F.col("problem"))
        .when(F.col("polis_id").isNotNull() & (_tidy("moderated") == "-1"), _POLIS)
        .when(_tidy("text") == "", "empty text")
        .when(F.length("text") > MAX_TEXT, f"text over {MAX_TEXT:,} characters")
        .when((_tidy("stance") != "") & stance.isNull(), f"unknown stance; {STANCE_HINT}")
    )
    tidied = rows.select(
        "file",
        "line",
        _tidy("id").alias("id"),
        F.coalesce("text", "raw").alias("text"),
        _or(_tidy("topic"), F.lit(" ".join((topic or "").split()))).alias("topic"),
        stance.alias("stance"),
        _tidy("stance").alias("given_stance"),
        _tidy("subset").alias("subset"),
        reason.alias("reason"),
    )
    # A generated id depends on the row's content, so it survives sorting and new rows.
    content = F.substring(F.md5(F.to_json(F.struct("id", "topic", "stance", "text"))), 1, 16)
    repeat = F.row_number().over(Window.partitionBy(content).orderBy("subset", "file", "line"))
    generated = F.when(repeat == 1, content).otherwise(F.concat_ws("-", content, repeat))
    return tidied.select(
        _or(F.col("id"), generated).alias("arg_id"), *(c for c in tidied.columns if c != "id")
    )


def check_arguments(arguments: DataFrame, topic: str | None) -> list[str]:
    """Refuse input that cannot give a right result. Returns the topics."""
    usable = arguments.where(F.col("reason").isNull())
    groups = usable.groupBy("topic", "stance").agg(F.min(F.struct("file", "line"))).collect()
    if not groups:
        raise no_usable_rows(arguments)
    places = {stance: place for _, stance, place in groups}
    if "" in places and "pro" in places and "con" not in places:
        raise InputError(
            f"{places[''].file}, line {places[''].line}: the stance there could mean con or "
            "neutral, since no row says con. Write con as -1 or con, and leave neutral empty."
        )
    _check_ids(usable)
    topics = sorted({group.topic for group in groups})
    if topic and " ".join(topic.split()) not in topics:
        log.warning("--topic was not used, because every argument has a topic of its own.")
    return topics


def no_usable_rows(arguments: DataFrame) -> InputError:
    place = F.min(F.struct("file", "line")).alias("place")
    reasons = arguments.groupBy("reason").agg(F.count("*").alias("rows"), place)
    if (top := reasons.orderBy(F.desc("rows"), "reason").first()) is None:
        return InputError("The input has no rows. Give a table with a header and a text per row.")
    return InputError(
        f"The input has no usable rows. {top.rows:,} were rejected for this reason: {top.reason} "
        f"(first in {top.place.file}, line {top.place.line}). Correct them, or name another "
        "column with --text-column or --stance-column."
    )


def fingerprint(arguments: DataFrame) -> str:
    """Changes with any row or its place, but not with how Spark divided the rows."""
    digest = F.xxhash64(F.to_json(F.struct("*"))).cast("decimal(38)")
    [totals] = arguments.agg(F.count("*"), F.sum(digest)).collect()
    return hashlib.sha256(repr(tuple(totals)).encode()).hexdigest()[:16]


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


def _tidy(name: str) -> Column:
    return F.trim(F.regexp_replace(F.coalesce(name, F.lit("")), r"(?U)\s+", " "))


def _or(value: Column, otherwise: Column) -> Column:
    return F.when(value != "", value).otherwise(otherwise)
