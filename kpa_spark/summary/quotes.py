"""Pick quotes that are sure matches, that read well alone, and that differ from one another."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from kpa_spark.models.form import form_model
from kpa_spark.prepare.text.tokens import STOP_WORDS, words
from kpa_spark.schema import POINT, SUMMARY
from kpa_spark.spark.partitions import spread

# Gives the form model's logit that each text is whole and clear without its context.
Forms = Callable[[list[str]], np.ndarray]

_POOL_PER_QUOTE = 4
_REPETITION_COST = 0.5


def with_quotes(points: DataFrame, matches: DataFrame, wanted: int, forms: Forms) -> DataFrame:
    """Add `quotes`: for each key point, a list of `arg_id, sentence, score`."""

    @F.pandas_udf(SUMMARY["quotes"])  # type: ignore[call-overload]
    def choose(pools: pd.Series, wordings: pd.Series) -> pd.Series:
        pools = [[] if pool is None else list(pool) for pool in pools]
        texts = [offer["sentence"] for pool in pools if len(pool) > 1 for offer in pool]
        reads = (
            dict(zip(texts, form_model().spec["worth"] * forms(texts), strict=True))
            if texts
            else {}
        )
        chosen = (varied(*own, wanted, reads) for own in zip(pools, wordings, strict=True))
        return pd.Series(chosen, dtype=object)

    best_first = (F.desc("score"), "arg_id")
    # One quote per text and per wording, or a campaign would fill the pool.
    for repeats in (F.col("text_id"), F.lower("sentence")):
        place = F.row_number().over(Window.partitionBy(*POINT, repeats).orderBy(*best_first))
        matches = matches.withColumn("place", place).where(F.col("place") == 1)
    place = F.row_number().over(Window.partitionBy(*POINT).orderBy(*best_first))
    pooled = matches.withColumn("place", place).where(F.col("place") <= wanted * _POOL_PER_QUOTE)
    pool = F.sort_array(F.collect_list(F.struct("place", "arg_id", "sentence", "score")))
    table = points.join(pooled.groupBy(*POINT).agg(pool.alias("pool")), POINT, "left")
    # The form model reads every pool, which Spark would leave to one task.
    return spread(table, 0, *POINT).withColumn("quotes", choose("pool", "key_point"))


def varied(
    pool: Any, key_point: str, wanted: int, reads: Mapping[str, float]
) -> list[dict[str, Any]]:
    """Maximal marginal relevance, in which the key point's own wording counts as said.

    `reads` has what each sentence gains or loses by how well it reads alone.
    """
    left = [(q, set(words(q["sentence"])) - STOP_WORDS) for q in pool]
    said = [set(words(key_point)) - STOP_WORDS]

    def merit(offer: Any) -> float:
        repeated = max(len(offer[1] & old) / max(1, len(offer[1] | old)) for old in said)
        return offer[0]["score"] + reads.get(offer[0]["sentence"], 0) - _REPETITION_COST * repeated

    chosen: list[dict[str, Any]] = []
    while left and len(chosen) < wanted:
        left.remove(best := max(left, key=merit))
        said.append(best[1])
        chosen.append({name: best[0][name] for name in ("arg_id", "sentence", "score")})
    return chosen
