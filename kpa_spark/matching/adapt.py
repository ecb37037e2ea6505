"""Score the sentences of coded groups again, with an adapter that is fitted to the codes."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from scipy.special import expit, logit

from kpa_spark.inputs.decisions import Code
from kpa_spark.matching import cascade
from kpa_spark.matching.adapter import Adapter, Lessons, adapted
from kpa_spark.matching.matcher import Matcher
from kpa_spark.matching.prune import collect_points, portions
from kpa_spark.matching.signals import Texts
from kpa_spark.prepare.backends import TextBackend
from kpa_spark.schema import GROUP
from kpa_spark.spark.tables import small_table, to_pandas
from kpa_spark.spark.worker import unpack

_SCORED = ["sentence_id", "key_point_id", "score"]
# A lower score is not kept, and no log odds are taken to be further from 0.
_LEAST_SCORE, _SUREST = 0.02, 8


@dataclass(frozen=True)
class Adaptation:
    """Calling it with the scored pairs gives those that take their place."""

    codes: Mapping[str, Code]
    # `SENTENCES`, `ENCODED` and `KEY_POINTS`.
    sentences: DataFrame
    encoded: DataFrame
    key_points: DataFrame
    backend: TextBackend
    matcher: Matcher

    def __call__(self, pairs: DataFrame) -> DataFrame:
        if not self.codes:
            return pairs
        spark, matcher = pairs.sparkSession, self.matcher
        points = collect_points(self.key_points, self.backend)
        scored = F.collect_list(F.struct(*_SCORED[1:])).alias("scored")
        rows = self.encoded.select(*GROUP, "sentence_id", "sentence", "stems", "vector")
        rows = rows.join(pairs.groupBy("sentence_id").agg(scored), "sentence_id", "left")
        adapters = spark.sparkContext.broadcast(fitted := self._fitted(rows, points.value))

        def rescored(batches: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
            for batch in batches:
                for group, own, said, of_group in portions(batch, points.value):
                    before = _logits(own, said, of_group, matcher)
                    scores = expit(adapters.value[group].logits(*before)).round(6)
                    at, columns = np.nonzero(scores >= _LEAST_SCORE)
                    found = own["sentence_id"][at], of_group.ids[columns], scores[at, columns]
                    yield pd.DataFrame(dict(zip(_SCORED, found, strict=True)))

        groups = F.broadcast(small_table(spark, list(fitted), "topic string, stance string"))
        rows = rows.join(groups, GROUP, "semi")
        new = rows.mapInPandas(rescored, "sentence_id string, key_point_id string, score double")
        return pairs.select(*_SCORED).join(rows, "sentence_id", "anti").unionByName(new)

    def _fitted(self, rows: DataFrame, points: Mapping[Any, cascade.Points]) -> dict[Any, Adapter]:
        coded = self.sentences.where(F.col("arg_id").isin(list(self.codes)))
        taught = to_pandas(rows.join(coded.select("sentence_id", "arg_id"), "sentence_id"))
        adapters = {}
        for group, own in taught.sort_values(["arg_id", "sentence_id"]).groupby(GROUP):
            if of_group := points.get(group):
                said = Texts(list(own["sentence"]), list(map(frozenset, own["stems"])))
                owners, ids = pd.factorize(own["arg_id"])
                labels = [[point in self.codes[i].ids for point in of_group.ids] for i in ids]
                before = _logits(own, said, of_group, self.matcher)
                adapters[group] = adapted(Lessons(*before, owners, np.array(labels, float)))
        return adapters


def _logits(
    rows: Any, said: Texts, points: cascade.Points, matcher: Matcher
) -> tuple[np.ndarray, np.ndarray]:
    """The log odds of every pair, and the vectors. One that was pruned has the encoder's."""
    vectors, columns = unpack(rows["vector"]), {own: at for at, own in enumerate(points.ids)}
    logits = matcher.cheap.logit(cascade.signals(said, vectors, points, matcher))
    for at, scored in enumerate(rows["scored"]):
        for pair in () if scored is None else scored:
            logits[at, columns[pair["key_point_id"]]] = logit(pair["score"])
    return logits.clip(-_SUREST, _SUREST), vectors
