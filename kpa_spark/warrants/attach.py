"""Give each key point its best warrant, from the user's candidates or from the arguments."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as F

from kpa_spark.config import Settings
from kpa_spark.inputs.reader import Table
from kpa_spark.models.folder import ModelFolder, open_model
from kpa_spark.models.form import CLAIM
from kpa_spark.prepare.text.claims import held_claim
from kpa_spark.runs.fingerprint import digest
from kpa_spark.runs.store import Store
from kpa_spark.schema import GROUP, POINT, SUMMARY
from kpa_spark.spark.partitions import first_rows, spread
from kpa_spark.spark.tables import small_table
from kpa_spark.spark.worker import Worker
from kpa_spark.warrants.candidates import shortlist
from kpa_spark.warrants.principles import JUDGEMENT, principles
from kpa_spark.warrants.score import TRIPLE, score_triples
from kpa_spark.warrants.scorer import describe_scorer, open_scorer
from kpa_spark.warrants.tables import read_candidates

log = logging.getLogger(__name__)

_SHORTLISTED = [*POINT, *TRIPLE, "warrant_arg_id"]
_SENTENCES_MINED = 3000
_ROWS_PER_POINT = 100
_LEAST_SCORE = 0.5


@dataclass(frozen=True)
class WarrantFinder:
    """Where a summary's warrants come from, and what scores them."""

    # The topic, stance and text of the user's candidates.
    offered: Sequence[tuple[str, str, str]]
    mine: bool
    scorer: ModelFolder

    @classmethod
    def read(
        cls, spark: SparkSession, table: Table | None, settings: Settings, topics: list[str]
    ) -> Self | None:
        """None unless warrants are given in `table`, or are to be mined."""
        if table is None and not settings.warrants.mine_warrants:
            return None
        offered = [] if table is None else read_candidates(spark, table, settings.input, topics)
        scorer = open_scorer(settings.warrants.warrant_model)
        return cls(offered, settings.warrants.mine_warrants, scorer)

    @property
    def digests(self) -> dict[str, str]:
        """For the run's fingerprint."""
        return {"warrants": digest([self.offered, _encoder().fingerprint])}

    def add_to(
        self, summary: DataFrame, sentences: DataFrame, worker: Worker, store: Store
    ) -> tuple[DataFrame, dict[str, int]]:
        """The summary with its warrant columns filled, and counts for the manifest."""
        has_claim = (F.col("topic") != "") & (F.col("stance") != "")
        summary, seen = store.counted("summary", summary, without=F.count_if(~has_claim))
        if seen["without"]:
            log.warning(
                f"{seen['without']:,} key points get no warrant: without a topic and a "
                "side they have no claim. Give those, or pass a claim as --topic."
            )
        texts = self._texts(summary.where(has_claim), sentences)
        grouped = spread(texts, seen["rows"] * _ROWS_PER_POINT, *GROUP).groupBy(*GROUP)
        schema = ", ".join(f"{name} string" for name in _SHORTLISTED)
        kept = store("kept", grouped.applyInPandas(lambda g: _of_group(g, worker), schema))
        scores, counts = score_triples(kept, self.scorer, worker, store)
        # SECOVARC's scores only say which of two is the better, so it can turn none down.
        least = 0 if self.scorer.kind == "secovarc" else _LEAST_SCORE
        place = F.row_number().over(Window.partitionBy(*POINT).orderBy(F.desc("score"), "warrant"))
        scored = kept.join(scores, TRIPLE, "inner").where(F.col("score") >= least)
        named = {
            "warrant_score": F.col("score"),
            "warrant_scorer": F.lit(describe_scorer(self.scorer)),
        }
        best = scored.withColumns({"place": place, **named}).where("place = 1")
        best, found = store.counted("best", best)
        summary = summary.drop("warrant", "warrant_arg_id", *named).join(best, POINT, "left")
        counts = {"warrants_scored": counts["warrants_scored"], "warrants_found": found["rows"]}
        return summary.select(*SUMMARY), counts

    def _texts(self, points: DataFrame, sentences: DataFrame) -> DataFrame:
        """A key point has its id, a sentence to mine its argument's, and a candidate neither."""
        schema = "topic string, stance string, text string"
        offered, groups = small_table(points.sparkSession, self.offered, schema), points[GROUP]
        # An empty topic or stance stands for all.
        for name in GROUP:
            offered = offered.withColumnRenamed(name, f"for_{name}")
            groups = groups.withColumn(f"for_{name}", F.explode(F.array(name, F.lit(""))))
        given = groups.distinct().join(offered, ["for_topic", "for_stance"], "inner")
        texts = points.select(*POINT, F.col("key_point").alias("text"))
        for more in (given[[*GROUP, "text"]], _judging(sentences.where(F.lit(self.mine)))):
            texts = texts.unionByName(more, allowMissingColumns=True)
        return texts


def _judging(sentences: DataFrame) -> DataFrame:
    """A bounded sample of each side's distinct sentences that pass a judgement."""
    judging = sentences.where((F.col("stance") != "") & F.col("sentence").rlike(JUDGEMENT))
    first = F.min(F.struct("arg_id", F.col("sentence").alias("text"))).alias("first")
    distinct = judging.groupBy(*GROUP, "sentence_id").agg(first)
    drawn = first_rows(distinct, GROUP, F.col("sentence_id"), _SENTENCES_MINED)
    return drawn.select(*GROUP, "first.*")


@cache
def _encoder() -> ModelFolder:
    return open_model("debate_encoder", "encoder")


def _of_group(rows: pd.DataFrame, worker: Worker) -> pd.DataFrame:
    topic, stance = rows["topic"].iloc[0], rows["stance"].iloc[0]
    rows = rows.sort_values(["arg_id", "text"], na_position="first")
    points, others = rows[rows["key_point_id"].notna()], rows[rows["key_point_id"].isna()]
    sources: dict[str, tuple[str | None, str]] = {}
    for arg_id, text in zip(others["arg_id"], others["text"], strict=True):
        for candidate in [text] if arg_id is None else principles(text, topic):
            sources.setdefault(candidate, (arg_id, text))
    if points.empty or not sources:
        return pd.DataFrame(columns=_SHORTLISTED)

    claim = held_claim(topic, stance, worker.asker(CLAIM)([topic])[0] > 0)
    reasons, candidates = list(points["text"]), list(sources)
    mined_from = [arg_id and text for arg_id, text in sources.values()]
    # The shortlist's limits are cosines of this encoder and of its base.
    encoders = (worker.encoder(_encoder(), sided) for sided in (True, False))
    kept = np.argwhere(shortlist(topic, claim, reasons, candidates, mined_from, *encoders))
    ids = list(points["key_point_id"])
    found = ((ids[row], reasons[row], candidates[at]) for row, at in kept)
    triples = [(point, claim, reason, text, sources[text][0]) for point, reason, text in found]
    return pd.DataFrame([(topic, stance, *triple) for triple in triples], columns=_SHORTLISTED)
