"""The arguments as all later stages see them, and their sentences."""

from typing import NamedTuple

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from kpa_spark.prepare.sentences import sentence_rows
from kpa_spark.runs.store import Store
from kpa_spark.schema import ARGUMENTS, GROUP


class Corpus(NamedTuple):
    # `ARGUMENTS` and `SENTENCES`.
    arguments: DataFrame
    sentences: DataFrame
    sentence_count: int
    # About how many there are, which only decides the number of tasks.
    groups: int
    without_topic: int


def store_corpus(arguments: DataFrame, store: Store) -> Corpus:
    """Store the rows once they have their sentences, copies and stances."""
    table, counts = store.counted(
        "arguments",
        arguments.select(*ARGUMENTS),
        sentences=F.sum(F.size("sentences")),
        groups=F.approx_count_distinct(F.xxhash64(*GROUP)),
        without_topic=F.count_if(F.col("topic") == ""),
    )
    sizes = (counts[name] for name in ("sentences", "groups", "without_topic"))
    return Corpus(table, sentence_rows(table), *sizes)
