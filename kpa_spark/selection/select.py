"""Each group's key points, given or selected from its sample, as a table."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from kpa_spark.config import Settings
from kpa_spark.matching.local import GroupMatcher
from kpa_spark.matching.matcher import Matcher
from kpa_spark.models.form import form_model
from kpa_spark.prepare.text.wording import stretches
from kpa_spark.runs.store import Store, Stored
from kpa_spark.schema import GROUP, KEY_POINTS, KeyPoint, ddl, generated_id
from kpa_spark.selection.choose import select
from kpa_spark.selection.clusters import Sample
from kpa_spark.selection.hierarchy import ancestors, nest
from kpa_spark.selection.naming import Namer
from kpa_spark.selection.settle import settle
from kpa_spark.spark.partitions import spread, task_slots
from kpa_spark.spark.tables import each_row, small_table
from kpa_spark.spark.worker import Worker, pack, unpack

_GIVEN = ddl(dict.fromkeys(KeyPoint._fields, "string") | {"place": "long"})
_MOST_NESTED = 2000
_ROWS_PER_GROUP = 100
_ROWS_AT_ONCE = 500
# Up to so many sentences, nearly every wording is a candidate, so all are read beforehand.
_FEW_SENTENCES = 12


class _Group(NamedTuple):
    topic: str
    stance: str
    given: list[KeyPoint]
    # Its rows of `ENCODED` that are in the sample.
    drawn: list[Any]
    matcher: GroupMatcher

    def foreseen(self) -> list[str]:
        """The candidates of a small group."""
        few = [row.sentence for row in self.drawn] if len(self.drawn) <= _FEW_SENTENCES else []
        return [text for sentence in few for text in stretches(sentence)]


@dataclass(frozen=True)
class Selector:
    """Selects within tasks, a group at a time, so its cost grows with the groups alone."""

    matcher: Matcher
    settings: Settings
    worker: Worker
    # What stands in for the topic of arguments that have none.
    subject: str
    nests: bool

    def key_points(
        self, encoded: DataFrame, given: Sequence[KeyPoint], groups: int, store: Store
    ) -> Stored:
        """`KEY_POINTS`, with each one's group's number of `sentences`. Their sum is `pairs`."""
        spark, numbered = encoded.sparkSession, [(*point, at) for at, point in enumerate(given)]
        drawn = encoded.where(F.col("weight").isNotNull()).drop("stems", "vector_id")
        rows = small_table(spark, numbered, _GIVEN).unionByName(drawn, allowMissingColumns=True)
        slots = max(1, task_slots(spark) // max(1, groups)) if self.worker.local else 1
        selector = replace(self, worker=replace(self.worker, slots=slots))

        rows = spread(rows, groups * _ROWS_PER_GROUP, *GROUP).sortWithinPartitions(*GROUP)
        points = rows.mapInPandas(selector.of_partition, ddl(KEY_POINTS))
        sizes = encoded.groupBy(*GROUP).agg(F.count("*").alias("sentences"))
        return store.counted("points", points.join(sizes, GROUP, "left"), pairs=F.sum("sentences"))

    def of_partition(self, batches: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        """Small groups share their calls of pandas and the models, or those would be the cost."""
        waiting, size = list[_Group](), 0
        for (topic, stance), own in groupby(each_row(batches), lambda row: (row.topic, row.stance)):
            waiting.append(group := self._group(topic, stance, list(own)))
            if (size := size + len(group.given) + len(group.drawn)) >= _ROWS_AT_ONCE:
                yield from self._of_groups(waiting)
                waiting, size = [], 0
        yield from self._of_groups(waiting)

    def _group(self, topic: str, stance: str, rows: list[Any]) -> _Group:
        given = sorted((row for row in rows if pd.notna(row.place)), key=lambda row: row.place)
        drawn = sorted((row for row in rows if pd.isna(row.place)), key=lambda row: row.sentence_id)
        matcher = GroupMatcher.load(self.worker, topic or self.subject, bool(stance), self.matcher)
        if drawn:
            matcher.remember([row.sentence for row in drawn], unpack(row.vector for row in drawn))
        points = [KeyPoint(*row[: len(KeyPoint._fields)]) for row in given]
        return _Group(topic, stance, points, drawn, matcher)

    def _of_groups(self, groups: list[_Group]) -> Iterator[pd.DataFrame]:
        foreseen = [group.foreseen() for group in groups]
        GroupMatcher.embed_together(
            (group.matcher, [text for point in group.given for text in point.texts] + candidates)
            for group, candidates in zip(groups, foreseen, strict=True)
        )
        namer = Namer(self.worker.cross_encoder(form_model()), form_model().spec["worth"])
        namer.forms([text for candidates in foreseen for text in candidates])
        if rows := [row for own in groups for row in _rows(self._chosen(own, namer), own.matcher)]:
            yield pd.DataFrame(rows, columns=list(KEY_POINTS))

    def _chosen(self, group: _Group, namer: Namer) -> list[KeyPoint]:
        topic, stance, given, drawn, matcher = group
        points, writers, nests = given, {}, self.nests
        if drawn:
            texts = [row.sentence for row in drawn]
            weights, arg_ids, fresh = (
                np.array([getattr(row, name) for row in drawn])
                for name in ("weight", "arg_id", "fresh")
            )
            sample = Sample(texts, matcher.vectors(texts), weights, arg_ids)
            news = fresh if given and pd.notna(drawn[0].fresh) else None
            for found in select(sample, given, self.settings.selection, matcher, namer, news):
                own = (generated_id(topic, stance, found.wording), found.wording, None)
                point = KeyPoint(topic, stance, *own, str(found.arg_id), "\n".join(found.examples))
                writers[point] = found.writers
            points = settle([*given, *writers], sample, matcher, self.settings)
            nests = nests and (len(points) > len(given) or news is None)
        if not nests or not 1 < len(points) <= _MOST_NESTED:
            return points
        wordings, support = [p.key_point for p in points], [writers.get(p, 0) for p in points]
        return _nested(points, nest(wordings, matcher.among(wordings), support))


def _rows(points: list[KeyPoint], matcher: GroupMatcher) -> Iterable[tuple[Any, ...]]:
    if not points:
        return []
    lineages = ancestors({point.key_point_id: point.parent_id for point in points}).values()
    _, _, prompts, _, vectors = matcher.points(points)
    added = zip(lineages, prompts, pack(vectors), matcher.already_read(prompts), strict=True)
    return [(*point, *more) for point, more in zip(points, added, strict=True)]


def _nested(points: list[KeyPoint], parents: list[int | None]) -> list[KeyPoint]:
    """Where the user has nested any key point, theirs stay as they are."""
    by_user = any(point.parent_id for point in points)
    return [
        point
        if parent is None or (by_user and point.source_arg_id is None)
        else point._replace(parent_id=points[parent].key_point_id)
        for point, parent in zip(points, parents, strict=True)
    ]
