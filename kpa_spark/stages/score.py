"""Score the pairs that survived pruning, and carry the scores back to the arguments."""

import logging
import math
from functools import reduce

import pandas as pd
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from kpa_spark.config import Overlap, Settings
from kpa_spark.models.baselines import OverlapScorer
from kpa_spark.models.folder import ModelFolder
from kpa_spark.models.matcher import Matcher
from kpa_spark.stages.worker import Store, Worker, spread

log = logging.getLogger(__name__)


def score(
    pairs: DataFrame,
    key_points: DataFrame,
    matcher: Matcher,
    settings: Settings,
    worker: Worker,
    store: Store,
) -> tuple[DataFrame, int]:
    """Each pair's probability, and the number of pairs that the cross-encoder read for it.

    The pairs that it `read` while selecting `key_points` keep the logit that they got then.
    """
    if matcher.blend is None:
        baseline = (
            _random(settings.seed)
            if matcher.baseline == "random"
            else _overlap(key_points, settings.overlap)
        )
        return pairs.select("sentence_id", "key_point_id", F.round(baseline, 6).alias("score")), 0
    calls, chunk_pairs = 0, settings.matching.chunk_pairs
    if matcher.cross_encoder:
        pair_id = F.md5(F.lower(F.to_json(F.struct("sentence", "prompt")))).alias("pair_id")
        pairs = pairs.select("*", pair_id)
        known = key_points.select("prompt", F.inline("read")).select(pair_id, "logit")
        known = known.groupBy("pair_id").agg(F.max("logit").alias("logit"))
        new = pairs.join(known, "pair_id", "anti")
        logits, calls = _logits(new, matcher.cross_encoder, chunk_pairs, worker, store)
        pairs = pairs.join(logits.unionByName(known), "pair_id", "inner")
    blended = probability(matcher.blend.logit(pairs)).alias("score")
    return pairs.select("sentence_id", "key_point_id", blended), calls


def probability(logit: Column) -> Column:
    return F.round(1 / (1 + F.exp(-logit)), 6)


def best_sentences(sentences: DataFrame, scores: DataFrame) -> DataFrame:
    """One row per argument and key point, with the argument's best sentence for it."""
    keys = ["arg_id", "key_point_id", "topic", "stance", "subset", "text_id"]
    best = F.max(F.struct("score", (-F.col("start")).alias("earliest"), "sentence", "start", "end"))
    return (
        sentences.join(scores, "sentence_id", "inner")
        .groupBy(*keys)
        .agg(best.alias("best"))
        .select(*keys, "best.score", "best.sentence", "best.start", "best.end")
    )


def _random(seed: int) -> Column:
    """Drawn from the pair's text, so that it does not depend on partitions."""
    return F.pmod(F.xxhash64("sentence", "prompt", F.lit(seed)), F.lit(10**6)) / 10**6


def _overlap(key_points: DataFrame, settings: Overlap) -> Column:
    scorer = OverlapScorer(settings, [row[0] for row in key_points.select("prompt").collect()])

    @F.pandas_udf("double")  # type: ignore[call-overload]
    def shared(sentences: pd.Series, wordings: pd.Series) -> pd.Series:
        return pd.Series(map(scorer.score, sentences, wordings), dtype=float)

    return shared("sentence", "prompt")


def _logits(
    pairs: DataFrame, model: ModelFolder, chunk_pairs: int, worker: Worker, store: Store
) -> tuple[DataFrame, int]:
    total = pairs.count()
    chunks = max(1, math.ceil(total / chunk_pairs))
    distinct = pairs.select("pair_id", "sentence", "prompt").dropDuplicates(["pair_id"])
    chunk = F.pmod(F.xxhash64("pair_id"), F.lit(chunks))
    todo = store("to-score", distinct.withColumn("chunk", chunk), "chunk")
    calls = pairs.sparkSession.sparkContext.accumulator(0)
    logit = worker.logits(model, calls)("sentence", "prompt").alias("logit")
    done = []
    for number in range(chunks):
        log.info(f"  chunk {number + 1} of {chunks}, about {total // chunks:,} pairs")
        rows = spread(todo.where(F.col("chunk") == number), total // chunks, "pair_id")
        done.append(store(f"logits/{number}", rows.select("pair_id", logit)))
    return reduce(DataFrame.union, done), calls.value
