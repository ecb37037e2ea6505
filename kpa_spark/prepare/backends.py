"""Text back ends: what finds sentence ends and stems."""

import pandas as pd
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from kpa_spark.prepare.text.tokens import stems


class TextBackend:
    """The back end in Python, which Spark NLP's overrides."""

    def with_ends(self, arguments: DataFrame) -> DataFrame:
        """Add `ends`: the offsets in `text` where sentences end, or null to leave it to Python."""
        return arguments.withColumn("ends", F.lit(None).cast("array<int>"))

    def with_stems(self, table: DataFrame, column: str) -> DataFrame:
        """Add `stems`: those of `column`, without stop words."""

        @F.pandas_udf("array<string>")  # type: ignore[call-overload]
        def stem(texts: pd.Series) -> pd.Series:
            return texts.map(lambda text: sorted(stems(text)))

        return table.withColumn("stems", stem(column))


def text_backend(spark: SparkSession, name: str) -> TextBackend:
    if name == "python":
        return TextBackend()
    from kpa_spark.prepare.spark_nlp import SparkNlpBackend

    return SparkNlpBackend(spark)
