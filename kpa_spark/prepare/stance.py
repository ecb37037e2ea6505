"""Infer the stance of arguments that have none."""

import logging

import pandas as pd
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from kpa_spark.config import Settings
from kpa_spark.models.folder import ModelFolder
from kpa_spark.models.form import CLAIM
from kpa_spark.models.runtime.hub import fetch_base
from kpa_spark.prepare.answers import only_english
from kpa_spark.prepare.sentences import Split, content, is_english_column, lacks_stance
from kpa_spark.prepare.text.claims import STANCE_CHARACTERS
from kpa_spark.runs.chunks import apply_model
from kpa_spark.runs.store import Store
from kpa_spark.spark.worker import Worker, model_udf

log = logging.getLogger(__name__)


def stance_logits(
    split: Split,
    settings: Settings,
    model: ModelFolder,
    worker: Worker,
    store: Store,
    known: DataFrame | None,
) -> DataFrame | None:
    """A `logit` for each `question` of a topic and a text that needs a side, if any does."""
    if settings.text.infer_stance == "never" or not split.without_stance:
        return None
    claims, counts = store.counted("claims", topics_to_infer(split.kept, settings, worker))
    if not counts["rows"]:
        return None
    fetch_base(model.base)
    log.warning(
        f"Missing stances were inferred by a model, in {counts['rows']:,} of the topics. "
        "--infer-stance never summarises them without sides."
    )
    asked = split.kept.where(lacks_stance()).join(claims, "topic", "semi")
    rows = asked.select(_question(), "topic", _opening()).distinct()
    logit, size = worker.logits(model, "opening", "topic"), worker.chunk_rows("cross-encoder")
    read, _ = apply_model(
        "texts", rows, split.without_stance, "question", logit, store, size, known
    )
    return read.select("question", "logit")


def with_stances(arguments: DataFrame, logits: DataFrame | None) -> DataFrame:
    """Fill `stance` from the logits, or else with "", and add `stance_inferred`."""
    if logits is None:
        return arguments.fillna({"stance": ""}).withColumn("stance_inferred", F.lit(False))
    inferred = F.when(F.col("logit") > 0, "pro").when(F.col("logit") <= 0, "con")
    stance = F.coalesce("stance", inferred, F.lit(""))
    asked = arguments.select("*", _question()).join(logits, "question", "left")
    return asked.withColumns({"stance": stance, "stance_inferred": F.col("logit").isNotNull()})


def topics_to_infer(rows: DataFrame, settings: Settings, worker: Worker) -> DataFrame:
    """Of the topics that lack stances: all, none, or those that one can be for or against.

    The model is English. To give only some languages a side would part those who make one point, so
    in a multilingual run a topic with any other text gets none.
    """
    ask, mode = worker.asker(CLAIM), settings.text.infer_stance
    ask = only_english(ask) if settings.multilingual else ask

    def is_claim(topics: pd.Series) -> pd.Series:
        return pd.Series(ask(list(topics)) > 0)

    wanted = model_udf(is_claim, "boolean")("topic") if mode == "auto" else F.lit(mode == "always")
    topics = rows.where(lacks_stance()).groupBy("topic").agg(F.count("language").alias("others"))
    if settings.multilingual:
        topics = topics.where((F.col("others") == 0) & is_english_column("topic"))
    return topics.where(wanted).select("topic")


def _opening() -> Column:
    opening = F.lower(F.substring(content(), 1, STANCE_CHARACTERS))
    return F.when(lacks_stance(), opening).alias("opening")


def _question() -> Column:
    return F.md5(F.to_json(F.struct("topic", _opening()))).alias("question")
