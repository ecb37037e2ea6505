"""The comments that a report quotes, drawn from the run's Parquet tables."""

from collections import defaultdict
from typing import NamedTuple

from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as F

from kpa_spark.report.content import Side
from kpa_spark.runs.redaction import cut, redact, redact_parts
from kpa_spark.runs.store import read_back
from kpa_spark.schema import GROUP, POINT
from kpa_spark.spark.tables import small_table

_CONTEXT, _LONGEST_SENTENCE, _LONGEST_UNMATCHED = 1500, 2000, 500
# Read beyond a cut, so that an address or a number which it divides is still recognised.
_MARGIN = 100
_UNMATCHED = 5


class Passage(NamedTuple):
    arg_id: str
    before: str
    sentence: str
    after: str
    score: float


def read_quotes(
    spark: SparkSession, folder: str, sides: list[Side], each: int, redacts: bool
) -> dict[tuple[str, ...], list[Passage]]:
    """By topic, stance and key point: the summary's quotes, then other matches at random."""
    rows = [
        (*side.key, stored["key_point_id"], [quote["arg_id"] for quote in stored["quotes"]])
        for side in sides
        for stored in (found["stored"] for found in side.points)
    ]
    schema = "topic string, stance string, key_point_id string, chosen array<string>"
    shown = _small(spark, rows, schema)
    matches = read_back(spark, f"{folder}/matches").join(shown, POINT, "inner")
    position = F.expr("array_position(chosen, arg_id)")
    chosen_first = Window.partitionBy(*POINT).orderBy(position == 0, position, F.xxhash64("arg_id"))
    place = F.row_number().over(chosen_first)
    drawn = matches.withColumn("place", place).where(F.col("place") <= each)
    first = F.greatest(F.lit(0), F.col("start") - _CONTEXT - _MARGIN)
    length = F.least(F.col("end") - F.col("start"), F.lit(_LONGEST_SENTENCE))
    text = F.substr("text", first + 1, length + 2 * (_CONTEXT + _MARGIN))
    texts = read_back(spark, f"{folder}/arguments").select("arg_id", "text")
    found = texts.join(F.broadcast(drawn), "arg_id", "inner").select(
        *POINT, "place", "arg_id", "score", F.col("start") - first, length, text
    )
    quotes = defaultdict(list)
    for *key, _, arg_id, score, start, size, comment in sorted(found.collect()):
        cuts = [max(0, start - _CONTEXT), start, start + size, start + size + _CONTEXT]
        lost, before, sentence, after, rest = _cut(comment, cuts, redacts)
        before, after = "…" * bool(lost) + before, after + "…" * bool(rest)
        name = redact(arg_id) if redacts else arg_id
        quotes[tuple(key)].append(Passage(name, before, sentence, after, score))
    return quotes


def read_unmatched(
    spark: SparkSession, folder: str, sides: list[Side], redacts: bool
) -> dict[tuple[str, ...], list[str]]:
    """By topic and stance, a few at random."""
    wanted = _small(spark, [side.key for side in sides], "topic string, stance string")
    place = F.row_number().over(Window.partitionBy(*GROUP).orderBy(F.xxhash64("arg_id")))
    rows = read_back(spark, f"{folder}/unmatched").join(wanted, GROUP, "semi")
    # A run from before non-answers were told apart has no such column.
    rows = rows.where(~F.col("non_answer")) if "non_answer" in rows.columns else rows
    rows = rows.withColumn("place", place)
    opening = F.substring("text", 1, _LONGEST_UNMATCHED + _MARGIN)
    drawn = rows.where(F.col("place") <= _UNMATCHED).select(*GROUP, "place", opening)
    found: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for topic, stance, _, text in sorted(drawn.collect()):
        shown, rest = _cut(text, [_LONGEST_UNMATCHED], redacts)
        found[topic, stance].append(shown + "…" * bool(rest))
    return found


def _cut(text: str, cuts: list[int], redacts: bool) -> list[str]:
    return (redact_parts if redacts else cut)(text, cuts)


def _small(spark: SparkSession, rows: list, schema: str) -> DataFrame:
    return F.broadcast(small_table(spark, rows, schema))
