"""Sentence ends and stems from Spark NLP, on the JVM."""

import re
from typing import Any

import pandas as pd
from py4j.java_gateway import JavaClass
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from kpa_spark.errors import InputError
from kpa_spark.prepare.backends import TextBackend
from kpa_spark.prepare.text.markup import GAP, mask
from kpa_spark.prepare.text.tokens import NEGATION, STOP_WORDS
from kpa_spark.spark.session import spark_nlp_coordinate


class SparkNlpBackend(TextBackend):
    def __init__(self, spark: SparkSession) -> None:
        needed = spark_nlp_coordinate()
        jvm: Any = spark._jvm
        if not isinstance(jvm.com.johnsnowlabs.nlp.DocumentAssembler, JavaClass):
            raise InputError(
                f"Spark was started without Spark NLP's jar. Pass --spark-nlp-jar {needed} (or "
                f"the jar's path) to kpa, or --packages {needed} to spark-submit."
            )

    def with_ends(self, arguments: DataFrame) -> DataFrame:
        from sparknlp.annotator import SentenceDetector

        @F.pandas_udf("string")  # type: ignore[call-overload]
        def masked(texts: pd.Series) -> pd.Series:
            # The JVM counts a character beyond U+FFFF as two, which would shift every offset.
            return texts.map(lambda text: re.sub(f"[{GAP}\U00010000-\U0010ffff]", " ", mask(text)))

        prepared = arguments.withColumn("plain", masked(F.coalesce("text", F.lit(""))))
        found = _annotate(prepared, SentenceDetector())
        # An annotation's end is its last character.
        ends = F.transform("annotations", lambda sentence: sentence["end"] + 1)
        return found.select(*arguments.columns, ends.alias("ends"))

    def with_stems(self, table: DataFrame, column: str) -> DataFrame:
        from sparknlp.annotator import Stemmer, StopWordsCleaner, Tokenizer

        lower = F.translate(F.lower(column), "\u2019", "'")
        plain = F.regexp_replace(F.regexp_replace(lower, NEGATION, " not"), r"'\p{L}{1,2}\b", "")
        found = _annotate(
            table.withColumn("plain", plain),
            Tokenizer().setTargetPattern(r"[\p{L}\p{N}]+"),
            StopWordsCleaner().setStopWords(sorted(STOP_WORDS)),
            Stemmer(),
        )
        return found.select(*table.columns, F.array_distinct("annotations.result").alias("stems"))


def _annotate(table: DataFrame, *annotators: Any) -> DataFrame:
    """Run the annotators over `plain`, each on the one before, into `annotations`."""
    from pyspark.ml import Pipeline
    from sparknlp.base import DocumentAssembler

    stages = [DocumentAssembler().setInputCol("plain").setOutputCol("step0")]
    for step, annotator in enumerate(annotators):
        stages.append(annotator.setInputCols([f"step{step}"]).setOutputCol(f"step{step + 1}"))
    annotated = Pipeline(stages=stages).fit(table.limit(0)).transform(table)
    return annotated.withColumnRenamed(f"step{len(annotators)}", "annotations")
