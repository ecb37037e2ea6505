"""A user's table as arguments, each with an id, or with the reason that it cannot be used."""

import logging
from itertools import chain

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from kpa_spark.config import Input
from kpa_spark.errors import InputError
from kpa_spark.io.columns import Columns, Wanted
from kpa_spark.io.rows import (
    filled,
    filled_id,
    first_place,
    no_usable_rows,
    row_counts,
    tally,
    tidy,
)
from kpa_spark.io.stances import STANCE_HINT, STANCES

log = logging.getLogger(__name__)

MAX_TEXT = 100_000
_OTHER_COLUMN = "name another column with --text-column or --stance-column"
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
        F.coalesce("text", "raw").alias("text"),
        filled(tidy("topic"), F.lit(" ".join((topic or "").split()))).alias("topic"),
        stance.alias("stance"),
        tidy("stance").alias("given_stance"),
        tidy("subset").alias("subset"),
        reason.alias("reason"),
    )
    arg_id = filled_id(["topic", "stance", "text"], ["subset", "file", "line"]).alias("arg_id")
    return tidied.select(arg_id, *(name for name in tidied.columns if name != "id"))


def check_arguments(arguments: DataFrame, topic: str | None) -> list[str]:
    """Refuse input that cannot give a right result. Returns the topics."""
    usable = arguments.where(F.col("reason").isNull())
    groups = usable.groupBy("topic", "stance").agg(F.min(F.struct("file", "line"))).collect()
    if not groups:
        raise no_usable_rows(tally(arguments), _OTHER_COLUMN)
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
