"""Give each key point its best warrant, from the user's candidates or from the arguments."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from kpa_spark.models.folder import ModelFolder, open_model
from kpa_spark.models.form import CLAIM
from kpa_spark.prepare.text.claims import held_claim
from kpa_spark.runs.store import Store
from kpa_spark.schema import GROUP, POINT
from kpa_spark.spark.partitions import first_rows, spread
from kpa_spark.spark.tables import small_table
from kpa_spark.spark.worker import Worker
from kpa_spark.summary.rank import to_pandas
from kpa_spark.warrants.candidates import shortlist
from kpa_spark.warrants.principles import JUDGEMENT, principles
from kpa_spark.warrants.score import TRIPLE, score_triples
from kpa_spark.warrants.scorer import describe_scorer

log = logging.getLogger(__name__)

# A key point has an id, a sentence to mine its argument's, and a user's candidate neither.
_TEXT = "topic string, stance string, key_point_id string, arg_id string, text string"
_SHORTLISTED = [*POINT, *TRIPLE, "warrant_arg_id"]
_SENTENCES_MINED = 3000
_ROWS_PER_GROUP = 500
_LEAST_SCORE = 0.5


@dataclass(frozen=True)
class WarrantFinder:
    # The topic, stance and text of the user's candidates.
    offered: Sequence[tuple[str, str, str]]
    mine: bool
    scorer: ModelFolder
    form: ModelFolder
    worker: Worker

    def add_to(
        self, summary: pd.DataFrame, sentences: DataFrame, store: Store
    ) -> tuple[pd.DataFrame, dict[str, int]]:
        """The summary with the warrant columns, and counts for the manifest."""
        points = summary[(summary["topic"] != "") & (summary["stance"] != "")]
        if len(points) < len(summary):
            log.warning(
                f"{len(summary) - len(points):,} key points get no warrant: without a topic and a "
                "side they have no claim. Give those, or pass a claim as --topic."
            )
        kept = store("shortlist", self._shortlisted(points, sentences))
        scores, counts = score_triples(kept, self.scorer, self.worker, store)
        scored = to_pandas(kept.join(scores, TRIPLE, "inner"))
        # SECOVARC's scores only say which of two is the better, so it can turn none down.
        if self.scorer.kind != "secovarc":
            scored = scored[scored["score"] >= _LEAST_SCORE]
        best = (
            scored.sort_values(["score", "warrant"], ascending=[False, True]).groupby(POINT).head(1)
        )
        best = best.assign(warrant_score=best["score"], warrant_scorer=describe_scorer(self.scorer))
        added = ["warrant", "warrant_score", "warrant_arg_id", "warrant_scorer"]
        summary = summary.merge(best[[*POINT, *added]], on=POINT, how="left")
        summary[added] = summary[added].astype(object).where(summary[added].notna(), None)
        return summary, {"warrants_scored": counts["warrants_scored"], "warrants_found": len(best)}

    def _shortlisted(self, points: pd.DataFrame, sentences: DataFrame) -> DataFrame:
        groups = set(zip(points["topic"], points["stance"], strict=True))
        rows = [(*point, None, text) for *point, text in points[[*POINT, "key_point"]].to_numpy()]
        texts = small_table(sentences.sparkSession, rows + self._given(groups), _TEXT)
        if self.mine:
            texts = texts.unionByName(_judging(sentences), allowMissingColumns=True)
        # Not `self`, with which the user's candidates would travel to every task.
        form, worker = self.form, self.worker
        grouped = spread(texts, len(groups) * _ROWS_PER_GROUP, *GROUP).groupBy(*GROUP)
        return grouped.applyInPandas(
            lambda group: _of_group(group, form, worker),
            ", ".join(f"{name} string" for name in _SHORTLISTED),
        )

    def _given(self, groups: set[tuple[str, str]]) -> list[tuple[str, str, None, None, str]]:
        by_group = defaultdict(list)
        for topic, stance, text in self.offered:
            by_group[topic, stance].append(text)
        return [
            (topic, stance, None, None, text)
            for topic, stance in groups
            for group in ((topic, stance), (topic, ""), ("", stance), ("", ""))
            for text in by_group[group]
        ]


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


def _of_group(rows: pd.DataFrame, form: ModelFolder, worker: Worker) -> pd.DataFrame:
    topic, stance = rows["topic"].iloc[0], rows["stance"].iloc[0]
    rows = rows.sort_values(["arg_id", "text"], na_position="first")
    points, others = rows[rows["key_point_id"].notna()], rows[rows["key_point_id"].isna()]
    sources: dict[str, tuple[str | None, str]] = {}
    for arg_id, text in zip(others["arg_id"], others["text"], strict=True):
        for candidate in [text] if arg_id is None else principles(text, topic):
            sources.setdefault(candidate, (arg_id, text))
    if points.empty or not sources:
        return pd.DataFrame(columns=_SHORTLISTED)

    claim = held_claim(topic, stance, worker.asker(form, CLAIM)([topic])[0] > 0)
    reasons, candidates = list(points["text"]), list(sources)
    mined_from = [arg_id and text for arg_id, text in sources.values()]
    # The shortlist's limits are cosines of this encoder and of its base.
    encoders = (worker.encoder(_encoder(), sided) for sided in (True, False))
    kept = np.argwhere(shortlist(topic, claim, reasons, candidates, mined_from, *encoders))
    ids = list(points["key_point_id"])
    return pd.DataFrame(
        [
            (
                topic,
                stance,
                ids[row],
                claim,
                reasons[row],
                candidates[at],
                sources[candidates[at]][0],
            )
            for row, at in kept
        ],
        columns=_SHORTLISTED,
    )
