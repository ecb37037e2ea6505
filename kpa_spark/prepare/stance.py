"""Infer the stance of arguments that have none."""

import logging

import pandas as pd
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from kpa_spark.models.folder import ModelFolder
from kpa_spark.models.form import CLAIM
from kpa_spark.models.runtime.hub import fetch_base
from kpa_spark.prepare.sentences import content
from kpa_spark.prepare.text.claims import STANCE_CHARACTERS
from kpa_spark.runs.store import Store
from kpa_spark.spark.partitions import apply_model
from kpa_spark.spark.tables import small_table
from kpa_spark.spark.worker import Worker

log = logging.getLogger(__name__)


def infer_stance(
    arguments: DataFrame,
    claims: list[str],
    model: ModelFolder,
    worker: Worker,
    store: Store,
    known: DataFrame | None = None,
) -> tuple[DataFrame, DataFrame | None]:
    """Fill `stance` with pro or con under the topics in `claims`, and else with "".

    Adds `stance_inferred`, and also gives the logits.
    """
    lacking = lacks_stance()
    if not claims:
        return arguments.fillna({"stance": ""}).withColumn("stance_inferred", F.lit(False)), None

    fetch_base(model.base)
    log.warning(
        f"Missing stances were inferred by a model, in {len(claims):,} of the topics. "
        "--infer-stance never summarises them without sides."
    )
    opening = F.when(lacking, F.lower(F.substring(content(), 1, STANCE_CHARACTERS)))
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


def topics_to_infer(
    arguments: DataFrame, mode: str, form: ModelFolder, worker: Worker
) -> list[str]:
    """Of the topics that lack stances: all, none, or those that one can be for or against."""
    if mode == "never":
        return []
    ask = worker.asker(form, CLAIM)

    @F.pandas_udf("boolean")  # type: ignore[call-overload]
    def is_claim(topics: pd.Series) -> pd.Series:
        return pd.Series(ask(list(topics)) > 0)

    topics = arguments.where(lacks_stance() & (F.col("topic") != "")).select("topic").distinct()
    wanted = is_claim.asNondeterministic()("topic") if mode == "auto" else F.lit(True)
    return [topic for topic, claim in topics.select("topic", wanted).collect() if claim]


def lacks_stance() -> Column:
    return F.col("stance").isNull() & (F.size("sentences") > 0)
