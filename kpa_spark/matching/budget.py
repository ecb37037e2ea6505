"""Spend a fixed number of cross-encoder calls on a sample, and estimate the counts from it."""

import logging
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from kpa_spark.config import Settings
from kpa_spark.matching import estimates
from kpa_spark.runs.store import Store
from kpa_spark.schema import ESTIMATES, GROUP, POINT, ddl
from kpa_spark.spark.tables import to_pandas

log = logging.getLogger(__name__)

_CASE = [*POINT, "open"]


@dataclass(frozen=True)
class Draw:
    """The cases of `estimates.py`, of which some are `drawn`."""

    # For each argument and key point: whether it is a `sure` match, or else its `open` pairs.
    verdicts: DataFrame
    cases: DataFrame

    @property
    def pairs(self) -> DataFrame:
        return self.cases.where(F.col("drawn") == 1).select(F.explode("open").alias("pair_id"))

    def estimates(self, matches: DataFrame, store: Store) -> DataFrame:
        """`ESTIMATES`, once the drawn pairs have been read."""
        found = matches.select("arg_id", "key_point_id", F.lit(1).alias("matched"))
        judged = self.verdicts.where(~F.col("sure")).join(found, ["arg_id", "key_point_id"], "left")
        outcomes = judged.groupBy(*_CASE).agg(F.max("matched").alias("matched")).fillna(0)
        cases = self.cases.join(outcomes, _CASE, "inner")
        terms = (F.sum(term).alias(name) for name, term in estimates.terms(cases).items())
        sure = self.verdicts.groupBy(*POINT).agg(F.count_if("sure").alias("sure"))
        sums = sure.join(cases.groupBy(*POINT).agg(*terms), POINT, "left").fillna(0)
        sums, totals = store.counted("sums", sums, seen=F.sum("seen"), foreseen=F.sum("foreseen"))

        def counts(batches: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
            return (batch[POINT].join(estimates.counts(batch, totals)) for batch in batches)

        return sums.mapInPandas(counts, ddl(ESTIMATES))


def draw(pairs: DataFrame, sentences: DataFrame, settings: Settings, store: Store) -> Draw | None:
    """The sample of the `doubtful` pairs, or None if the budget pays for them all."""
    least, budget = settings.matching.least_score, settings.matching.budget or 0
    is_open = F.col("doubtful")
    if pairs.where(is_open).select("pair_id").distinct().count() <= budget:
        return None
    verdicts = store(
        "verdicts",
        sentences.select("arg_id", "sentence_id", *GROUP)
        .join(pairs, "sentence_id", "inner")
        .groupBy("arg_id", *POINT)
        .agg(
            (F.count_if(~is_open & (F.col("score") >= least)) > 0).alias("sure"),
            F.sort_array(F.collect_set(F.when(is_open, F.col("pair_id")))).alias("open"),
            F.max(F.when(is_open, estimates.chance(F.col("cheap"), least))).alias("chance"),
        ),
    )
    cases = store("cases", _prioritised(verdicts, sentences, settings.seed))
    costs = to_pandas(cases.groupBy("level").agg(F.sum("cost").alias("cost")))
    level = estimates.least_level(costs["level"].to_numpy(), costs["cost"].to_numpy(), budget)
    log.warning(
        f"With --budget {budget:,}, RoBERTa scores a sample. Counts and shares are estimates, and "
        "their intervals are for the result of scoring everything."
    )
    inclusion = F.least(
        F.lit(1.0), F.try_divide("weight", F.lit(math.exp(level / estimates.LEVELS)))
    )
    drawn = (F.col("level") >= level).cast("int")
    return Draw(verdicts, cases.withColumns({"drawn": drawn, "inclusion": inclusion}))


def _prioritised(verdicts: DataFrame, sentences: DataFrame, seed: int) -> DataFrame:
    sizes = sentences.groupBy(*GROUP).agg(F.count_distinct("arg_id").alias("arguments"))
    cases = (
        verdicts.where(~F.col("sure") & (F.size("open") > 0))
        .groupBy(*_CASE)
        .agg(F.count("*").alias("copies"), F.max("chance").alias("chance"))
        .join(sizes, GROUP, "inner")
        .withColumn("cost", F.size("open"))
    )
    cases = cases.withColumn("size", estimates.size(cases))
    strata = cases.groupBy(*POINT).agg(F.sum("size").alias("stratum"))
    weight = estimates.weight(F.col("size"), F.col("stratum"))
    uniform = (F.pmod(F.xxhash64(*_CASE, F.lit(seed)), F.lit(2**53)) + 1) / 2**53
    level = F.floor(estimates.LEVELS * F.log(weight / uniform))
    return cases.join(strata, POINT, "inner").select(
        *_CASE, "copies", "chance", "cost", weight.alias("weight"), level.alias("level")
    )
