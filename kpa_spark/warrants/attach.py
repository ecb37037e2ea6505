"""Give each key point its best warrant: the user's, one from the arguments, or a written one."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from kpa_spark.config import Settings
from kpa_spark.inputs.reader import Table
from kpa_spark.prepare.sentences import is_english_column
from kpa_spark.runs.fingerprint import digest
from kpa_spark.runs.store import Store
from kpa_spark.schema import GROUP, POINT, SUMMARY, WARRANTS, KeyPoint, ddl
from kpa_spark.spark.partitions import first_rows, spread
from kpa_spark.spark.tables import small_table
from kpa_spark.spark.worker import Worker
from kpa_spark.warrants.group import group_warrants, shortlist_encoder
from kpa_spark.warrants.principles import JUDGEMENT
from kpa_spark.warrants.scorer import WarrantModels, describe_scorer, warrant_models
from kpa_spark.warrants.tables import read_candidates

log = logging.getLogger(__name__)

_SENTENCES_MINED = 3000
_ROWS_PER_POINT = 100
# Asks an LLM for the key points' warrants. It gives those that it got, and the manifest's counts.
Proposer = Callable[[Sequence[KeyPoint], Store], tuple[Mapping[KeyPoint, str], dict[str, int]]]


@dataclass(frozen=True)
class WarrantFinder:
    """Where a summary's warrants come from, and what judges them."""

    # The topic, stance and text of the user's candidates.
    offered: Sequence[tuple[str, str, str]]
    mine: bool
    writes: bool
    models: WarrantModels
    # Whether some text may be in another language, which these models must not read.
    multilingual: bool

    @classmethod
    def read(
        cls, spark: SparkSession, table: Table | None, settings: Settings, topics: list[str]
    ) -> Self | None:
        """None unless warrants are given in `table`, or are to be mined or written."""
        own = settings.warrants
        if table is None and not own.are_sought:
            return None
        offered = [] if table is None else read_candidates(spark, table, settings.input, topics)
        models = warrant_models(settings)
        return cls(
            offered, own.mine_warrants, settings.writes_warrants, models, settings.multilingual
        )

    @property
    def digests(self) -> dict[str, str]:
        """For the run's fingerprint."""
        models = [model.fingerprint for model in (shortlist_encoder(), *self.models.folders)]
        return {"warrants": digest([self.offered, models])}

    @property
    def described(self) -> str:
        ranker, checker = self.models.ranker, self.models.checker
        check = f". Checked by a {describe_scorer(checker)}" if checker else ". Unchecked"
        return describe_scorer(ranker) + check * (checker != ranker)

    def add_to(
        self,
        summary: DataFrame,
        sentences: DataFrame,
        llm: Proposer | None,
        worker: Worker,
        store: Store,
    ) -> tuple[DataFrame, dict[str, int]]:
        """The summary with its warrant columns filled, and counts for the manifest."""
        has_claim = (F.col("topic") != "") & (F.col("stance") != "")
        summary, seen = store.counted("summary", summary, without=F.count_if(~has_claim))
        if seen["without"]:
            log.warning(
                f"{seen['without']:,} key points get no warrant: without a topic and a "
                "side they have no claim. Give those, or pass a claim as --topic."
            )
        points, asked = _proposed(summary.where(has_claim), llm if self.writes else None, store)
        texts, models = self._texts(points, sentences), self.models
        grouped = spread(texts, seen["rows"] * _ROWS_PER_POINT, *GROUP).groupBy(*GROUP)
        best, found = store.counted(
            "best",
            grouped.applyInPandas(lambda rows: group_warrants(rows, models, worker), ddl(WARRANTS)),
            warrants_scored=F.sum("candidates"),
            warrants_found=F.count("warrant"),
        )
        best = best.dropna(subset="warrant").withColumn("warrant_scorer", F.lit(self.described))
        summary = summary.drop(*(name for name in SUMMARY if name.startswith("warrant")))
        counts = {name: count for name, count in found.items() if name != "rows"}
        return summary.join(best, POINT, "left").select(*SUMMARY), counts | asked

    def _texts(self, points: DataFrame, sentences: DataFrame) -> DataFrame:
        """The rows that `group_warrants` takes."""
        schema = "topic string, stance string, text string"
        offered, groups = small_table(points.sparkSession, self.offered, schema), points[GROUP]
        # An empty topic or stance stands for all.
        for name in GROUP:
            offered = offered.withColumnRenamed(name, f"for_{name}")
            groups = groups.withColumn(f"for_{name}", F.explode(F.array(name, F.lit(""))))
        given = groups.distinct().join(offered, ["for_topic", "for_stance"], "inner")
        texts = points.select(*POINT, F.col("key_point").alias("text"), "proposed")
        for more in (given[[*GROUP, "text"]], _judging(sentences.where(F.lit(self.mine)))):
            texts = texts.unionByName(more, allowMissingColumns=True)
        if self.multilingual:
            return texts.where(is_english_column("topic") & is_english_column("text"))
        return texts


def _proposed(
    points: DataFrame, llm: Proposer | None, store: Store
) -> tuple[DataFrame, dict[str, int]]:
    """With the column `proposed`, and the counts of the LLM's calls."""
    said: Mapping[KeyPoint, str] = {}
    counts: dict[str, int] = {}
    if llm:
        rows = points.orderBy(*GROUP, "rank").select(*POINT, "key_point").collect()
        said, counts = llm([KeyPoint(*row) for row in rows], store)
    schema = ddl(dict.fromkeys([*POINT, "proposed"], "string"))
    table = small_table(points.sparkSession, [(*p[:3], text) for p, text in said.items()], schema)
    return points.join(table, POINT, "left"), counts


def _judging(sentences: DataFrame) -> DataFrame:
    """A bounded sample of each side's distinct sentences that pass a judgement."""
    judging = sentences.where((F.col("stance") != "") & F.col("sentence").rlike(JUDGEMENT))
    first = F.min(F.struct("arg_id", F.col("sentence").alias("text"))).alias("first")
    distinct = judging.groupBy(*GROUP, "sentence_id").agg(first)
    drawn = first_rows(distinct, GROUP, F.col("sentence_id"), _SENTENCES_MINED)
    return drawn.select(*GROUP, "first.*")
