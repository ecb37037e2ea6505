"""Which sentences the encoder leaves to a student: those of a large group, but for a sample."""

import math
from typing import NamedTuple

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from kpa_spark.config import Matching
from kpa_spark.runs.store import Store
from kpa_spark.schema import GROUP
from kpa_spark.spark.tables import small_table
from kpa_spark.spark.worker import Worker

# The distinct sentences from which a group gets a student, by the setting `student`.
_LEAST_SENTENCES = {"auto": 20_000, "always": 32}
# So many get a vector, or half of a smaller group. Twice as many add 0.01 to the agreement.
_LESSONS = 6000
# Every task gets all students, of about 4 MB each.
_MOST_STUDENTS = 64
# A student and its encoder take about as long for so many sentences as the encoder for one.
SPEED_UP = 3


class Unread(NamedTuple):
    # `topic, stance, sentence_id, sentence`, and their number in each group.
    table: DataFrame
    sizes: dict[tuple[str, str], int]


def least_sentences(settings: Matching, worker: Worker) -> float:
    """From which a group gets a student. On a GPU the encoder is taken to be fast enough."""
    skips = settings.student == "auto" and worker.expects_gpu
    return math.inf if skips else _LEAST_SENTENCES.get(settings.student or "", math.inf)


def encoder_work(sizes: pd.Series, least: float) -> float:
    """What groups of these sizes cost in all, in sentences that the encoder alone reads."""
    unread = (sizes - (sizes / 2).clip(upper=_LESSONS))[sizes >= least].nlargest(_MOST_STUDENTS)
    return float(sizes.sum() - unread.sum() * (1 - 1 / SPEED_UP))


def set_aside(
    sentences: DataFrame, least: float, seed: int, store: Store
) -> tuple[DataFrame, Unread | None]:
    """The distinct `sentences` that get a vector, and the others. Selection's sample gets one."""
    sentences = store("distinct", sentences)
    sizes = sentences.groupBy(*GROUP).count().where(F.col("count") >= least)
    largest = sizes.orderBy(F.desc("count"), *GROUP).take(_MOST_STUDENTS)
    if not largest:
        return sentences, None
    shares = [(topic, stance, min(0.5, _LESSONS / size)) for topic, stance, size in largest]
    parts = small_table(sentences.sparkSession, shares, "topic string, stance string, part double")
    # Selection draws by the same hash, so its sample lies within this one.
    place = F.xxhash64("sentence_id", F.lit(seed)) / 2.0**64 + 0.5
    is_unread = F.col("weight").isNull() & (place > F.coalesce("part", F.lit(1.0)))
    marked = sentences.join(F.broadcast(parts), GROUP, "left")
    unread = marked.where(is_unread).select(*GROUP, "sentence_id", "sentence")
    left = {row[:2]: row["count"] for row in sorted(unread.groupBy(*GROUP).count().collect())}
    return marked.where(~is_unread).drop("part"), Unread(unread, left) if left else None
