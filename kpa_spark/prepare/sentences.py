"""Split arguments into sentences, mark non-answers, and set aside those in other languages."""

import pandas as pd
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from kpa_spark.config import Text
from kpa_spark.prepare.answers import Answer, Asker, read_answers
from kpa_spark.prepare.backends import TextBackend
from kpa_spark.spark.partitions import spread

_ANALYSIS = (
    "sentences array<struct<start: int, end: int, sentence: string>>, language string, "
    "non_answer boolean"
)


def split_sentences(
    rows: DataFrame, backend: TextBackend, settings: Text, ask: Asker | None = None
) -> DataFrame:
    """Add `sentences`, `non_answer`, and `language` where that is not English."""

    @F.pandas_udf(_ANALYSIS)  # type: ignore[call-overload]
    def analyse(texts: pd.Series, ends: pd.Series) -> pd.DataFrame:
        found = read_answers(list(texts), ends, settings.split is not False, ask)
        rows = [([sentence._asdict() for sentence in own], *rest) for own, *rest in found]
        return pd.DataFrame(rows, columns=Answer._fields)

    usable = F.when(F.col("reason").isNull(), F.col("text")).otherwise("")
    analysed = backend.with_ends(spread(rows, rows.count(), "arg_id")).select(
        *rows.columns, analyse.asNondeterministic()(usable, "ends").alias("analysis")
    )
    table = analysed.select(*rows.columns, "analysis.*")
    if settings.other_languages == "keep":
        return table
    foreign = F.concat(
        F.lit("not English ("), "language", F.lit("); translate it or pass --other-languages keep")
    )
    return table.withColumn("reason", F.coalesce("reason", foreign))


def sentence_rows(arguments: DataFrame) -> DataFrame:
    """One row per sentence of each argument. Equal sentences of a group share a `sentence_id`."""
    keys = ["arg_id", "topic", "stance", "subset", "text_id", "typicality"]
    rows = arguments.select(*keys, F.inline("sentences"))
    plain = F.lower(single_spaced("sentence")).alias("plain")
    return rows.select(
        "*", F.md5(F.to_json(F.struct("topic", "stance", plain))).alias("sentence_id")
    )


def single_spaced(column: str) -> Column:
    return F.regexp_replace(column, r"(?U)\s+", " ")


def content() -> Column:
    """An argument's text without its markup."""
    return F.regexp_replace(F.array_join("sentences.sentence", " "), r"(?U)\s+", " ")
