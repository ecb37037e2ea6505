"""The comments that a report quotes, drawn from the run's Parquet tables."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as F

from kpa_spark.report.content import Side
from kpa_spark.runs.masks import Mask
from kpa_spark.runs.redaction import cut, redact_parts
from kpa_spark.runs.store import read_back
from kpa_spark.schema import GROUP, KEPT_ARGUMENTS, MATCHES, POINT, UNMATCHED
from kpa_spark.spark.tables import collect_together, small_table

CONTEXT, LONGEST_SENTENCE, LONGEST_UNMATCHED = 1500, 2000, 1500
# Read beyond a cut, so that an address or a number which it divides is still recognised.
MARGIN = 100


class Passage(NamedTuple):
    arg_id: str
    before: str
    sentence: str
    after: str
    score: float


# From a run's folder and sides, and how many quotes and unmatched texts: the rows of `_quotes`, and
# those of `_unmatched`.
Draw = Callable[[str, list[Side], int, int], Sequence[Sequence[Any]]]


def spark_passages(spark: SparkSession) -> Draw:
    return lambda folder, sides, each, others: collect_together(
        _quotes(spark, folder, sides, each), _unmatched(spark, folder, sides, others)
    )


def read_passages(
    draw: Draw, folder: str, sides: list[Side], each: int, others: int, mask: Mask | None
) -> tuple[dict[tuple[str, ...], list[Passage]], dict[tuple[str, ...], list[str]]]:
    """So many quotes for `each` key point, and so many `others`, unmatched, for each side."""
    quotes, unmatched, cut_at = (
        defaultdict(list),
        defaultdict(list),
        redact_parts if mask else cut,
    )
    drawn = draw(folder, sides, each, others)
    for *key, _, arg_id, score, start, size, comment in sorted(drawn[0]):
        cuts = [max(0, start - CONTEXT), start, start + size, start + size + CONTEXT]
        lost, before, sentence, after, rest = cut_at(comment, cuts)
        before, after = "…" * bool(lost) + before, after + "…" * bool(rest)
        name = mask(arg_id, "arg_id") if mask else arg_id
        quotes[tuple(key)].append(Passage(name, before, sentence, after, score))
    for *key, _, text in sorted(drawn[1]):
        shown, rest = cut_at(text, [LONGEST_UNMATCHED])
        unmatched[tuple(key)].append(shown + "…" * bool(rest))
    return quotes, unmatched


def _quotes(spark: SparkSession, folder: str, sides: list[Side], each: int) -> DataFrame:
    """The summary's quotes, then other matches at random."""
    rows = [
        (*side.key, stored["key_point_id"], [quote["arg_id"] for quote in stored["quotes"]])
        for side in sides
        for stored in (found["stored"] for found in side.points)
    ]
    schema = "topic string, stance string, key_point_id string, chosen array<string>"
    shown = _small(spark, rows, schema)
    matches = read_back(spark, f"{folder}/matches", MATCHES).join(shown, POINT, "inner")
    position = F.expr("array_position(chosen, arg_id)")
    chosen_first = Window.partitionBy(*POINT).orderBy(position == 0, position, F.xxhash64("arg_id"))
    place = F.row_number().over(chosen_first)
    drawn = matches.withColumn("place", place).where(F.col("place") <= each)
    first = F.greatest(F.lit(0), F.col("start") - CONTEXT - MARGIN)
    length = F.least(F.col("end") - F.col("start"), F.lit(LONGEST_SENTENCE))
    text = F.substr("text", first + 1, length + 2 * (CONTEXT + MARGIN))
    texts = read_back(spark, f"{folder}/arguments", KEPT_ARGUMENTS).select("arg_id", "text")
    found = texts.join(F.broadcast(drawn), "arg_id", "inner")
    found = found.select(*POINT, "place", "arg_id", "score", F.col("start") - first, length, text)
    return found.toDF(*found.columns[:-3], "start", "size", "text")


def _unmatched(spark: SparkSession, folder: str, sides: list[Side], most: int) -> DataFrame:
    wanted = _small(spark, [side.key for side in sides], "topic string, stance string")
    place = F.row_number().over(Window.partitionBy(*GROUP).orderBy(F.xxhash64("arg_id")))
    rows = read_back(spark, f"{folder}/unmatched", UNMATCHED).join(wanted, GROUP, "semi")
    # In a run from before non-answers were told apart, the column is null.
    rows = rows.where("non_answer is not true").withColumn("place", place)
    opening = F.substring("text", 1, LONGEST_UNMATCHED + MARGIN).alias("text")
    return rows.where(F.col("place") <= most).select(*GROUP, "place", opening)


def _small(spark: SparkSession, rows: list, schema: str) -> DataFrame:
    return F.broadcast(small_table(spark, rows, schema))
