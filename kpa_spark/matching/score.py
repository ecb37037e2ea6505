"""Score the pairs that survived pruning, and carry the scores back to the arguments."""

from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from kpa_spark.config import Overlap, Settings
from kpa_spark.matching.baselines import OverlapScorer
from kpa_spark.matching.blend import Blend
from kpa_spark.matching.budget import Draw, draw
from kpa_spark.matching.matcher import Matcher
from kpa_spark.models.folder import ModelFolder
from kpa_spark.runs.store import Store
from kpa_spark.spark.partitions import apply_model
from kpa_spark.spark.worker import Worker


class Scored(NamedTuple):
    # One row per argument and key point, and those of them that are accepted.
    scores: DataFrame
    matches: DataFrame
    # Where only a sample was scored: each key point's estimated count, with its interval.
    estimates: pd.DataFrame | None


@dataclass
class Scorer:
    """It reads no pair that selection, an earlier pass or the previous run has read."""

    matcher: Matcher
    settings: Settings
    worker: Worker
    store: Store
    calls: int = 0
    logits: DataFrame | None = None

    def learn(self, key_points: DataFrame, earlier: DataFrame | None) -> None:
        """The logits that were `read` while selecting the key points, and the `earlier` ones."""
        if self.matcher.cross_encoder:
            read = key_points.select("prompt", F.inline("read")).select(_pair_id(), "logit")
            self.logits = read.groupBy("pair_id").agg(F.max("logit").alias("logit"))
            if earlier is not None:
                self.logits = earlier.unionByName(self.logits.join(earlier, "pair_id", "anti"))

    def score(
        self,
        pairs: DataFrame,
        key_points: DataFrame,
        sentences: DataFrame,
        arguments: DataFrame,
        trial: bool = False,
    ) -> Scored:
        """A `trial` calls no cross-encoder."""
        matcher, drawn = self.matcher, None
        if matcher.blend is None:
            pairs = pairs.withColumn("score", F.round(self._baseline(key_points), 6))
        elif matcher.cross_encoder is None:
            pairs = pairs.withColumn("score", probability(matcher.blend.logit(pairs)))
        else:
            if not trial:
                open_pairs = self._blended(pairs, matcher.blend)
                drawn = self._read(open_pairs, matcher.cross_encoder, sentences, arguments)
            settled = F.coalesce("score", probability(F.col("cheap")))
            pairs = self._blended(pairs, matcher.blend).withColumn("score", settled)
        scores = pairs.select("sentence_id", "key_point_id", "score")
        scores = self.store("scores", best_sentences(sentences, scores))
        matches = scores.where(F.col("score") >= self.settings.matching.least_score)
        return Scored(scores, matches, drawn.estimate(matches) if drawn else None)

    def _blended(self, pairs: DataFrame, blend: Blend) -> DataFrame:
        """Add the encoder's `cheap` log odds, and `score`, which is null for an unread doubt."""
        assert self.logits is not None
        cheap = self.matcher.cheap
        pairs = pairs.select("*", _pair_id()).join(self.logits, "pair_id", "left")
        doubtful = self.matcher.in_doubt(pairs, self.settings.matching)
        final = F.when(doubtful, blend.logit(pairs)).otherwise(cheap.logit(pairs))
        return pairs.withColumns({"cheap": cheap.logit(pairs), "score": probability(final)})

    def _read(
        self, pairs: DataFrame, model: ModelFolder, sentences: DataFrame, arguments: DataFrame
    ) -> Draw | None:
        assert self.logits is not None
        settings, store = self.settings, self.store
        drawn = (
            draw(pairs, sentences, arguments, settings, store) if settings.matching.budget else None
        )
        wanted = pairs.where(F.col("score").isNull())
        wanted = wanted.join(drawn.pairs, "pair_id", "semi") if drawn else wanted
        rows = wanted.select("pair_id", "sentence", "prompt").dropDuplicates(["pair_id"])
        logit = self.worker.logits(model, "sentence", "prompt")
        size, most = self.worker.chunk_rows("cross-encoder"), settings.matching.chunk_pairs
        read, calls = apply_model("pairs", rows, "pair_id", logit, store, size, most_rows=most)
        self.logits = store("logits", self.logits.unionByName(read.select("pair_id", "logit")))
        self.calls += calls
        return drawn

    def _baseline(self, key_points: DataFrame) -> Column:
        if self.matcher.baseline == "random":
            return _random(self.settings.seed)
        return _overlap(key_points, self.settings.overlap)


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


def _pair_id() -> Column:
    return F.md5(F.lower(F.to_json(F.struct("sentence", "prompt")))).alias("pair_id")
