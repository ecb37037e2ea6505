"""Infer the stance of arguments that have none."""

import logging

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from kpa_spark.io.small import small_table
from kpa_spark.io.store import Store
from kpa_spark.models.folder import ModelFolder
from kpa_spark.models.hub import fetch_base
from kpa_spark.stages.partitions import apply_model
from kpa_spark.stages.sentences import content
from kpa_spark.stages.worker import Worker
from kpa_spark.text.claims import is_claim

log = logging.getLogger(__name__)

# About 400 tokens. A writer's side shows early, and the model reads no more than 512.
_CHARACTERS_READ = 1800


def infer_stance(
    arguments: DataFrame,
    mode: str,
    model: ModelFolder,
    worker: Worker,
    store: Store,
    known: DataFrame | None = None,
) -> tuple[DataFrame, DataFrame | None]:
    """Fill `stance` with pro, con or "", and add `stance_inferred`. Also gives the logits."""
    lacking = lacks_stance()
    if not (claims := topics_to_infer(arguments, mode)):
        return arguments.fillna({"stance": ""}).withColumn("stance_inferred", F.lit(False)), None

    fetch_base(model.base)
    log.warning(
        f"Missing stances were inferred by a model, in {len(claims):,} of the topics. "
        "--infer-stance never summarises them without sides."
    )
    opening = F.when(lacking, F.lower(F.substring(content(), 1, _CHARACTERS_READ)))
    question = F.md5(F.to_json(F.struct("topic", "opening")))
    asked = arguments.withColumn("opening", opening).withColumn("question", question)
    wanted = small_table(arguments.sparkSession, [(topic,) for topic in claims], "topic string")
    texts = asked.join(wanted, "topic", "semi").select("question", "topic", "opening")
    logit, size = worker.logits(model, "opening", "topic"), worker.chunk_rows("cross-encoder")
    sides, _ = apply_model(
        "texts", texts.dropna().distinct(), "question", logit, store, size, known
    )
    sides = sides.select("question", "logit")

    inferred = F.when(F.col("logit") > 0, "pro").when(F.col("logit") <= 0, "con")
    filled = (
        asked.join(sides, "question", "left")
        .withColumn("stance", F.coalesce("stance", inferred, F.lit("")))
        .select(*arguments.columns, F.col("logit").isNotNull().alias("stance_inferred"))
    )
    return store("arguments", filled), sides


def topics_to_infer(arguments: DataFrame, mode: str) -> list[str]:
    rows = arguments.where(lacks_stance()).select("topic").distinct().collect()
    topics = [row.topic for row in rows if row.topic]
    return [t for t in topics if mode == "always" or (mode == "auto" and is_claim(t))]


def lacks_stance() -> Column:
    return F.col("stance").isNull() & (F.size("sentences") > 0)
