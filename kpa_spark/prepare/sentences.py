"""Split arguments into sentences, mark non-answers, and set aside those in other languages."""

import logging
from collections import Counter
from typing import NamedTuple

import pandas as pd
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from kpa_spark.config import Settings
from kpa_spark.inputs.arguments import OTHER_COLUMN
from kpa_spark.inputs.rows import commonest_first, first_place, row_counts, tally
from kpa_spark.prepare.answers import Asker, read_answers
from kpa_spark.prepare.backends import TextBackend
from kpa_spark.prepare.text.language import is_english
from kpa_spark.runs.store import Store
from kpa_spark.schema import ANSWER, SENTENCES, ddl
from kpa_spark.spark.partitions import spread
from kpa_spark.spark.worker import model_udf

log = logging.getLogger(__name__)


class Split(NamedTuple):
    # `ROWS` with `ANSWER`, parted by whether they can be used.
    kept: DataFrame
    rejects: DataFrame
    # For the manifest: the counts of rows, and of each other language.
    counts: dict[str, int]
    languages: dict[str, int]
    without_stance: int
    # How many rows were left out for each reason.
    reasons: dict[str, int]


def split_rows(
    rows: DataFrame, count: int, backend: TextBackend, settings: Settings, ask: Asker, store: Store
) -> Split:
    """Split the `count` rows, and warn of each kind that is left out or is not English."""
    usable = F.col("reason").isNull()
    table, seen = store.counted(
        "rows",
        with_answers(spread(rows, count, "arg_id"), backend, settings, ask),
        notable=F.count(F.coalesce("reason", "language")),
        without_stance=F.count_if(usable & lacks_stance()),
    )
    counts, languages = {"rows_read": count, "rows_kept": count, "rows_rejected": 0}, {}
    reasons = Counter[str]()
    if seen["notable"]:
        groups = commonest_first(tally(table, "reason", "language").collect())
        counts = row_counts(groups, OTHER_COLUMN)
        for group in (group for group in groups if group.reason):
            reasons[group.reason] += group.rows
        languages = {group.language: group.rows for group in groups if group.language}
        misread = [] if settings.multilingual else groups
        for group in (group for group in misread if group.language and not group.reason):
            log.warning(
                f"{group.rows:,} rows are not English ({group.language}) and will match badly "
                "without --multilingual. " + first_place(group)
            )
    return Split(
        table.where(usable),
        table.where(~usable),
        counts,
        languages,
        seen["without_stance"],
        reasons,
    )


def with_answers(
    rows: DataFrame, backend: TextBackend, settings: Settings, ask: Asker | None = None
) -> DataFrame:
    """Add the columns of `ANSWER`. Another language can become a row's `reason`."""

    def analyse(texts: pd.Series, ends: pd.Series) -> pd.DataFrame:
        found = read_answers(list(texts), ends, settings, ask)
        rows = [([sentence._asdict() for sentence in own], *rest) for own, *rest in found]
        return pd.DataFrame(rows, columns=list(ANSWER))

    usable = F.when(F.col("reason").isNull(), F.col("text")).otherwise("")
    answer = model_udf(analyse, ddl(ANSWER))(usable, "ends").alias("answer")
    table = backend.with_ends(rows).select(*rows.columns, answer).select(*rows.columns, "answer.*")
    if settings.multilingual or settings.text.other_languages == "keep":
        return table
    foreign = F.concat(
        F.lit("not English ("), "language", F.lit("); pass --multilingual to keep every language")
    )
    return table.withColumn("reason", F.coalesce("reason", foreign))


def sentence_rows(arguments: DataFrame) -> DataFrame:
    """`SENTENCES`."""
    plain = F.lower(single_spaced("sentence")).alias("plain")
    sentence_id = F.md5(F.to_json(F.struct("topic", "stance", plain)))
    rows = arguments.select("*", F.inline("sentences"))
    return rows.withColumn("sentence_id", sentence_id).select(*SENTENCES)


def lacks_stance() -> Column:
    """Whether a row has no stance, but words and a topic to infer one from."""
    return F.col("stance").isNull() & (F.size("sentences") > 0) & (F.col("topic") != "")


def is_english_column(column: str) -> Column:
    @F.pandas_udf("boolean")  # type: ignore[call-overload]
    def english(texts: pd.Series) -> pd.Series:
        return texts.map(is_english).astype(bool)

    return english(column)


def single_spaced(column: str) -> Column:
    return F.regexp_replace(column, r"(?U)\s+", " ")


def content() -> Column:
    """An argument's text without its markup."""
    return F.regexp_replace(F.array_join("sentences.sentence", " "), r"(?U)\s+", " ")
