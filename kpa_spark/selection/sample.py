"""The bounded sample of each group's sentences that its key points are selected from."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from kpa_spark.config import Settings
from kpa_spark.schema import GROUP, SAMPLE
from kpa_spark.spark.partitions import first_rows

# A sentence pasted into many otherwise different texts must not outvote the rest.
_MOST_WEIGHT = 3


def draw_sample(
    sentences: DataFrame, settings: Settings, changes: DataFrame | None = None
) -> DataFrame:
    """`SAMPLE`: so many distinct sentences a group. Of a text's near-copies, one is drawn from.

    `changes` are the arguments that differ from the previous run's. The draw needs no vectors.
    """
    texts = sentences.groupBy(*GROUP, "text_id").agg(
        F.max(F.struct("typicality", "arg_id"))["arg_id"].alias("arg_id")
    )
    voiced = (
        sentences.join(texts.select("arg_id"), "arg_id", "semi")
        .groupBy(*GROUP, "sentence_id")
        .agg(F.min("arg_id").alias("arg_id"), F.count_distinct("arg_id").alias("texts"))
    )
    order = F.xxhash64("sentence_id", F.lit(settings.seed))
    drawn = first_rows(voiced, GROUP, order, settings.selection.sample_size)
    fresh = F.lit(None).cast("boolean")
    if changes is not None:
        drawn, fresh = drawn.join(changes, "arg_id", "left"), F.col("change").isNotNull()
    weight = F.least("texts", F.lit(_MOST_WEIGHT))
    return drawn.withColumns({"weight": weight, "fresh": fresh}).select(*SAMPLE)
