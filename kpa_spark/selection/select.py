"""Each group's key points, given or selected from its sample, as a table."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from kpa_spark.config import Settings
from kpa_spark.matching.local import GroupMatcher
from kpa_spark.matching.matcher import Matcher
from kpa_spark.models.folder import ModelFolder, open_model
from kpa_spark.models.form import form_model
from kpa_spark.runs.store import Store, Stored
from kpa_spark.schema import GROUP, KEY_POINTS, WRITTEN, KeyPoint, ddl
from kpa_spark.selection.group import Group
from kpa_spark.selection.llm.questions import Proposal
from kpa_spark.selection.llm.server import Server
from kpa_spark.selection.naming import Namer
from kpa_spark.selection.themes import Themer
from kpa_spark.spark.partitions import spread, task_slots
from kpa_spark.spark.tables import each_row, small_table
from kpa_spark.spark.worker import Worker, unpack

_PROPOSED = [f"proposed_{name}" for name in Proposal._fields]
_GIVEN = ddl(dict.fromkeys([*KeyPoint._fields, *_PROPOSED], "string") | {"place": "long"})
_ROWS_PER_GROUP = 100
_ROWS_AT_ONCE = 500


def open_writer(settings: Settings) -> ModelFolder | None:
    """The model that writes wordings and headings, unless they are all quoted."""
    writes = settings.selection.wording == WRITTEN
    return open_model(settings.selection.wording_model, "writer") if writes else None


@dataclass(frozen=True)
class Selector:
    """Selects within tasks, a group at a time, so its cost grows with the groups alone."""

    matcher: Matcher
    writer: ModelFolder | None
    settings: Settings
    worker: Worker
    # What stands in for the topic of arguments that have none.
    subject: str
    # Whether key points are nested and get themes.
    arranges: bool
    # Whether this pass checks an LLM's proposals, in place of looking for key points.
    revises: bool = False

    def key_points(
        self,
        encoded: DataFrame,
        given: Sequence[KeyPoint],
        groups: int,
        llm: Server | None,
        store: Store,
    ) -> Stored:
        """`KEY_POINTS`, with each one's group's number of `sentences`. Their sum is `pairs`.

        An `llm` sees a draft of them on the driver, and a second pass checks what it proposes.
        """
        if llm is None:
            return self._stored("points", encoded, given, {}, groups, store)
        draft = replace(self, arranges=False)._stored("draft", encoded, given, {}, groups, store)
        rows = draft.table.orderBy(*GROUP, "place").select(*KeyPoint._fields).collect()
        proposals, counts = llm.propose(points := [KeyPoint(*row) for row in rows], store)
        revised = replace(self, revises=True)._stored(
            "points", encoded, points, proposals, groups, store
        )
        return revised._replace(counts=revised.counts | counts)

    def extended(
        self,
        points: Stored,
        added: Sequence[KeyPoint],
        encoded: DataFrame,
        groups: int,
        store: Store,
    ) -> Stored:
        """The `points`, and as they are those that were `added`."""
        unsampled = encoded.withColumn("weight", F.lit(None).cast("long"))
        more = replace(self, arranges=False)._stored("added", unsampled, added, {}, groups, store)
        counts = {name: count + more.counts.get(name, 0) for name, count in points.counts.items()}
        return Stored(points.table.unionByName(more.table), counts)

    def _stored(
        self,
        name: str,
        encoded: DataFrame,
        given: Sequence[KeyPoint],
        proposals: Mapping[KeyPoint, Proposal],
        groups: int,
        store: Store,
    ) -> Stored:
        spark = encoded.sparkSession
        numbered = [(*p, *proposals.get(p, Proposal()), place) for place, p in enumerate(given)]
        drawn = encoded.where(F.col("weight").isNotNull()).drop("stems", "vector_id")
        rows = small_table(spark, numbered, _GIVEN).unionByName(drawn, allowMissingColumns=True)
        slots = max(1, task_slots(spark) // max(1, groups)) if self.worker.local else 1
        selector = replace(self, worker=replace(self.worker, slots=slots))

        rows = spread(rows, groups * _ROWS_PER_GROUP, *GROUP).sortWithinPartitions(*GROUP)
        points = rows.mapInPandas(selector.of_partition, ddl(KEY_POINTS))
        sizes = encoded.groupBy(*GROUP).agg(F.count("*").alias("sentences"))
        return store.counted(name, points.join(sizes, GROUP, "left"), pairs=F.sum("sentences"))

    def of_partition(self, batches: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        """Small groups share their calls of pandas and the models, or those would be the cost."""
        waiting, size = list[Group](), 0
        for (topic, stance), own in groupby(each_row(batches), lambda row: (row.topic, row.stance)):
            waiting.append(group := self._group(topic, stance, list(own)))
            if (size := size + len(group.given) + len(group.drawn)) >= _ROWS_AT_ONCE:
                yield from self._of_groups(waiting)
                waiting, size = [], 0
        yield from self._of_groups(waiting)

    def _group(self, topic: str, stance: str, rows: list[Any]) -> Group:
        given = sorted((row for row in rows if pd.notna(row.place)), key=lambda row: row.place)
        drawn = sorted((row for row in rows if pd.isna(row.place)), key=lambda row: row.sentence_id)
        matcher = GroupMatcher.load(self.worker, topic or self.subject, bool(stance), self.matcher)
        if drawn:
            matcher.remember([row.sentence for row in drawn], unpack(row.vector for row in drawn))
        points = [KeyPoint(*row[: len(KeyPoint._fields)]) for row in given]
        said = {row.key_point_id: Proposal(*(getattr(row, n) for n in _PROPOSED)) for row in given}
        return Group(topic, stance, points, said if self.revises else None, drawn, matcher)

    def _of_groups(self, groups: list[Group]) -> Iterator[pd.DataFrame]:
        foreseen = [[] if self.settings.multilingual else group.foreseen() for group in groups]
        GroupMatcher.embed_together(
            (group.matcher, [text for point in group.given for text in point.texts] + candidates)
            for group, candidates in zip(groups, foreseen, strict=True)
        )
        fitted = self.writer.spec if self.writer else {}
        namer = Namer.fitted(self.worker.cross_encoder(form_model()), self.writer)
        if self.settings.llm.llm_url:
            # The LLM may yet word a cluster that has no fit name.
            namer = replace(namer, fitness=None)
        namer.forms([text for candidates in foreseen for text in candidates])
        themer = Themer.fitted(fitted.get("themes", self.matcher.themes))
        if rows := [row for own in groups for row in own.rows(self._points(own, namer, themer))]:
            yield pd.DataFrame(rows, columns=list(KEY_POINTS))

    def _points(self, group: Group, namer: Namer, themer: Themer) -> list[KeyPoint]:
        if folder := self.writer:
            # It is loaded where, and if, it is first asked.
            topic, stance, load = group.matcher.topic, group.stance, self.worker.writer
            namer = replace(namer, write=lambda texts: load(folder).points(topic, stance, texts))
            themer = replace(themer, write=lambda texts: load(folder).headings(topic, texts))
        return group.key_points(self.settings, namer, themer if self.arranges else None)
