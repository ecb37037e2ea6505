"""Each group's key points: selected from a bounded sample of its sentences, or given."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from kpa_spark.config import Selection
from kpa_spark.matching.local import Judge
from kpa_spark.matching.matcher import Matcher
from kpa_spark.models.folder import ModelFolder
from kpa_spark.prepare.text.wording import stretches
from kpa_spark.schema import GROUP, KeyPoint, generated_id
from kpa_spark.selection.choose import select
from kpa_spark.selection.clusters import Sample
from kpa_spark.selection.hierarchy import nest
from kpa_spark.selection.naming import Namer
from kpa_spark.spark.partitions import first_rows, spread, task_slots
from kpa_spark.spark.tables import small_table
from kpa_spark.spark.worker import Worker, pack, unpack

_KEY_POINT = ", ".join(f"{name} string" for name in KeyPoint._fields)
_READ = "read array<struct<sentence: string, logit: float>>"
# A sentence pasted into many otherwise different texts must not outvote the rest.
_MOST_WEIGHT = 3
_MOST_NESTED = 2000
_ROWS_PER_GROUP = 100
_ROWS_AT_ONCE = 500
# Up to so many sentences, nearly every wording is a candidate, so all are embedded beforehand.
_FEW_SENTENCES = 12


def sample(
    sentences: DataFrame, encoded: DataFrame, size: int, seed: int, changes: DataFrame | None = None
) -> DataFrame:
    """Up to `size` distinct sentences a group. Of a text's near-copies, one is drawn from.

    `fresh` says whether a sentence's argument is among the `changes` since a previous run.
    """
    texts = sentences.groupBy("topic", "stance", "text_id").agg(
        F.max(F.struct("typicality", "arg_id"))["arg_id"].alias("arg_id")
    )
    voiced = (
        sentences.join(texts.select("arg_id"), "arg_id", "semi")
        .groupBy("topic", "stance", "sentence_id")
        .agg(F.min("arg_id").alias("arg_id"), F.count_distinct("arg_id").alias("texts"))
    )
    drawn = first_rows(voiced, GROUP, F.xxhash64("sentence_id", F.lit(seed)), size)
    fresh = F.lit(None).cast("boolean")
    if changes is not None:
        drawn, fresh = drawn.join(changes, "arg_id", "left"), F.col("change").isNotNull()
    weight = F.least("texts", F.lit(_MOST_WEIGHT)).alias("weight")
    return drawn.select("sentence_id", "arg_id", weight, fresh.alias("fresh")).join(
        encoded.drop("stems", "vector_id"), "sentence_id", "inner"
    )


class _Group(NamedTuple):
    topic: str
    stance: str
    given: list[KeyPoint]
    # Rows of `sample`.
    drawn: list[Any]
    judge: Judge

    def foreseen(self) -> list[str]:
        """The wordings that are known to need a vector."""
        few = [row.sentence for row in self.drawn] if len(self.drawn) <= _FEW_SENTENCES else []
        given = [text for point in self.given for text in point.texts]
        return given + [text for sentence in few for text in stretches(sentence)]


@dataclass(frozen=True)
class Selector:
    matcher: Matcher
    form: ModelFolder
    settings: Selection
    worker: Worker
    # What stands in for the topic of arguments that have none.
    subject: str
    nests: bool

    def key_points(
        self, spark: SparkSession, drawn: DataFrame | None, given: Sequence[KeyPoint], groups: int
    ) -> DataFrame:
        """The given key points and those found in `drawn`, each with its parent and its vector."""
        numbered = [(*point, place) for place, point in enumerate(given)]
        rows = small_table(spark, numbered, f"{_KEY_POINT}, place long")
        if drawn is not None:
            rows = rows.unionByName(drawn, allowMissingColumns=True)
        slots = max(1, task_slots(spark) // max(1, groups)) if self.worker.local else 1
        selector = replace(self, worker=replace(self.worker, slots=slots))

        rows = spread(rows, groups * _ROWS_PER_GROUP, *GROUP).sortWithinPartitions(*GROUP)
        schema = f"{_KEY_POINT}, prompt string, vector binary, {_READ}"
        return rows.mapInPandas(selector._of_partition, schema)

    @cached_property
    def _namer(self) -> Namer:
        return Namer(self.worker.cross_encoder(self.form), self.form.spec["worth"])

    def _of_partition(self, batches: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        """Small groups share their calls of pandas and the encoder, or those would be the cost."""
        rows: Iterator[Any] = (row for batch in batches for row in batch.itertuples(index=False))
        waiting, size = list[_Group](), 0
        for (topic, stance), own in groupby(rows, lambda row: (row.topic, row.stance)):
            waiting.append(group := self._group(topic, stance, list(own)))
            if (size := size + len(group.given) + len(group.drawn)) >= _ROWS_AT_ONCE:
                yield from self._of_groups(waiting)
                waiting, size = [], 0
        yield from self._of_groups(waiting)

    def _group(self, topic: str, stance: str, rows: list[Any]) -> _Group:
        given = sorted((row for row in rows if pd.notna(row.place)), key=lambda row: row.place)
        drawn = sorted((row for row in rows if pd.isna(row.place)), key=lambda row: row.sentence_id)
        judge = self.worker.judge(topic or self.subject, bool(stance), self.matcher, self.nests)
        if drawn:
            judge.remember([row.sentence for row in drawn], unpack(row.vector for row in drawn))
        points = [KeyPoint(*row[: len(KeyPoint._fields)]) for row in given]
        return _Group(topic, stance, points, drawn, judge)

    def _of_groups(self, groups: list[_Group]) -> Iterator[pd.DataFrame]:
        Judge.embed_together((group.judge, group.foreseen()) for group in groups)
        if points := [point for group in groups for point in self._of_group(group)]:
            yield pd.DataFrame(points, columns=[*KeyPoint._fields, "prompt", "vector", "read"])

    def _of_group(self, group: _Group) -> list[tuple[Any, ...]]:
        topic, stance, given, drawn, judge = group
        points, support, nests = list(given), [0.0] * len(given), self.nests
        if drawn:
            texts = [row.sentence for row in drawn]
            weights, arg_ids, fresh = (
                np.array([getattr(row, name) for row in drawn])
                for name in ("weight", "arg_id", "fresh")
            )
            sample = Sample(texts, judge.vectors(texts), weights, arg_ids)
            news = fresh if given and pd.notna(drawn[0].fresh) else None
            found = select(sample, given, self.settings, judge, self._namer, news)
            nests = nests and (bool(found) or news is None)
            for wording, source, examples, writers in found:
                own = (generated_id(topic, stance, wording), wording, None, str(source))
                points.append(KeyPoint(topic, stance, *own, "\n".join(examples)))
                support.append(writers)

        if not (wordings := [point.key_point for point in points]):
            return []
        if nests and len(points) <= _MOST_NESTED:
            points = _nested(points, nest(wordings, judge.among(wordings), support))
        vectors, read = pack(judge.point_vectors(points)), judge.already_read(wordings)
        return [
            (*point, judge.prompt(point.key_point), vectors[at], read[at])
            for at, point in enumerate(points)
        ]


def _nested(points: list[KeyPoint], parents: list[int | None]) -> list[KeyPoint]:
    """Where the user has nested any key point, theirs stay as they are."""
    by_user = any(point.parent_id for point in points)
    return [
        point
        if parent is None or (by_user and point.source_arg_id is None)
        else point._replace(parent_id=points[parent].key_point_id)
        for point, parent in zip(points, parents, strict=True)
    ]
