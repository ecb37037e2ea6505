"""Infer the stance of arguments that have none."""

import logging

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from kpa_spark.models.folder import ModelFolder
from kpa_spark.models.hub import fetch_base
from kpa_spark.stages.sentences import content
from kpa_spark.stages.worker import Store, Worker, spread
from kpa_spark.text.claims import is_claim

log = logging.getLogger(__name__)

# About 400 tokens. A writer's side shows early, and the model reads no more than 512.
_CHARACTERS_READ = 1800


def infer_stance(
    arguments: DataFrame, mode: str, model: ModelFolder, worker: Worker, store: Store
) -> DataFrame:
    """Fill `stance` with pro, con or "", and add `stance_inferred`."""
    lacking = F.col("stance").isNull() & (F.size("sentences") > 0)
    topics = [row.topic for row in arguments.where(lacking).select("topic").distinct().collect()]
    claims = [t for t in topics if t and (mode == "always" or (mode == "auto" and is_claim(t)))]
    if not claims:
        return arguments.fillna({"stance": ""}).withColumn("stance_inferred", F.lit(False))

    fetch_base(model.base)
    log.warning(
        f"Missing stances were inferred by a model, in {len(claims):,} of the topics. "
        "--infer-stance never summarises them without sides."
    )
    opening = F.when(lacking, F.lower(F.substring(content(), 1, _CHARACTERS_READ)))
    asked = arguments.withColumn("opening", opening)
    wanted = arguments.sparkSession.createDataFrame([(topic,) for topic in claims], "topic string")
    texts = asked.join(wanted, "topic", "semi").select("topic", "opening").dropna().distinct()
    texts = store("stance-texts", texts)
    logit = worker.logits(model)("opening", "topic")
    sides = store("stances", spread(texts, texts.count(), "opening").withColumn("logit", logit))

    inferred = F.when(F.col("logit") > 0, "pro").when(F.col("logit") <= 0, "con")
    return store(
        "with-stances",
        asked.join(sides, ["topic", "opening"], "left")
        .withColumn("stance", F.coalesce("stance", inferred, F.lit("")))
        .select(*arguments.columns, F.col("logit").isNotNull().alias("stance_inferred")),
    )
