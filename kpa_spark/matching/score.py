"""Have the cross-encoder read the doubtful pairs, and carry all scores back to the arguments."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import pandas as pd
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from kpa_spark.config import Settings
from kpa_spark.matching.baselines import OverlapScorer
from kpa_spark.matching.budget import draw
from kpa_spark.matching.cascade import final_scores
from kpa_spark.matching.matcher import Matcher
from kpa_spark.runs.chunks import apply_model
from kpa_spark.runs.store import Store, Stored
from kpa_spark.schema import GROUP, PAIRS, SCORES, ddl
from kpa_spark.spark.worker import Worker


class Scored(NamedTuple):
    # `SCORES`, and those of them that are accepted.
    scores: DataFrame
    matches: DataFrame
    # `ESTIMATES`, where only a sample was read.
    estimates: DataFrame | None
    # Every `pair_id` that has a `logit`, and how many of them this stage has paid for.
    logits: DataFrame | None
    pairs_read: int


def score(
    pairs: Stored,
    key_points: DataFrame,
    sentences: DataFrame,
    earlier: DataFrame | None,
    matcher: Matcher,
    settings: Settings,
    worker: Worker,
    store: Store,
    adapt: Callable[[DataFrame], DataFrame] = lambda pairs: pairs,
) -> Scored:
    """Score the stored `PAIRS`. None is read that selection or an `earlier` run has read."""
    table, logits, drawn, read = pairs.table, None, None, 0
    if matcher.baseline:
        table = table.withColumn("score", F.round(_baseline(key_points, settings), 6))
    elif model := matcher.cross_encoder:
        known, matching = _known_logits(key_points, earlier), settings.matching
        wanted = table.where("doubtful").select(_pair_id(), "sentence", "prompt")
        if matching.budget:
            drawn = draw(_blended(table, known, matcher), sentences, settings, store)
            wanted = wanted.join(drawn.pairs, "pair_id", "semi") if drawn else wanted
        rows = wanted.join(known, "pair_id", "anti").dropDuplicates(["pair_id"])
        logit, size = worker.logits(model, "sentence", "prompt"), worker.chunk_rows(model.kind)
        at_most, limit = pairs.counts["doubtful"], matching.chunk_pairs
        new, read = apply_model("pairs", rows, at_most, "pair_id", logit, store, size, None, limit)
        logits = known.unionByName(new.select("pair_id", "logit"))
        table = _blended(table, logits, matcher)
    scores = store("scores", _best_sentences(sentences, adapt(table)))
    matches = scores.where(F.col("score") >= settings.matching.least_score)
    return Scored(scores, matches, drawn.estimates(matches, store) if drawn else None, logits, read)


def _known_logits(key_points: DataFrame, earlier: DataFrame | None) -> DataFrame:
    read = key_points.select("prompt", F.inline("read")).select(_pair_id(), "logit")
    own = read.groupBy("pair_id").agg(F.max("logit").alias("logit"))
    return own if earlier is None else earlier.unionByName(own.join(earlier, "pair_id", "anti"))


def _blended(pairs: DataFrame, logits: DataFrame, matcher: Matcher) -> DataFrame:
    """With `pair_id`. A pair that has a logit gets its final score, and is no longer doubtful."""

    def blend(batches: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        for batch in batches:
            found = batch.pop("logit").astype(float)
            scores = final_scores(batch.to_dict("series"), found.to_numpy(), matcher)
            yield batch.assign(score=scores, doubtful=found.isna())

    pairs = pairs.select("*", _pair_id())
    doubtful = pairs.where("doubtful").join(logits, "pair_id", "left")
    blended = doubtful.mapInPandas(blend, f"{ddl(PAIRS)}, pair_id string")
    return pairs.where("not doubtful").unionByName(blended)


def _best_sentences(sentences: DataFrame, pairs: DataFrame) -> DataFrame:
    keys = ["arg_id", "key_point_id", *GROUP, "text_id"]
    best = F.max(F.struct("score", (-F.col("start")).alias("earliest"), "sentence", "start", "end"))
    return (
        sentences.join(pairs.select("sentence_id", "key_point_id", "score"), "sentence_id", "inner")
        .groupBy(*keys)
        .agg(best.alias("best"))
        .select(*keys, "best.*")
        .select(*SCORES)
    )


def _baseline(key_points: DataFrame, settings: Settings) -> Column:
    if settings.matching.matcher == "random":
        # Drawn from the pair's text, so that it does not depend on partitions.
        return F.pmod(F.xxhash64("sentence", "prompt", F.lit(settings.seed)), F.lit(10**6)) / 10**6
    prompts = [row.prompt for row in key_points.select("prompt").collect()]
    scorer = OverlapScorer(settings.overlap, prompts)

    @F.pandas_udf("double")  # type: ignore[call-overload]
    def shared(sentences: pd.Series, wordings: pd.Series) -> pd.Series:
        return pd.Series(map(scorer.score, sentences, wordings), dtype=float)

    return shared("sentence", "prompt")


def _pair_id() -> Column:
    return F.md5(F.lower(F.to_json(F.struct("sentence", "prompt")))).alias("pair_id")
