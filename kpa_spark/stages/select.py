"""Each group's key points: selected from a bounded sample of its sentences, or given."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from kpa_spark.config import Selection
from kpa_spark.models.folder import ModelFolder
from kpa_spark.models.hierarchy import nest
from kpa_spark.models.key_point import KeyPoint, generated_id
from kpa_spark.models.matcher import Matcher
from kpa_spark.models.naming import Sample
from kpa_spark.models.selection import extend, select
from kpa_spark.stages.partitions import first_rows, spread, task_slots
from kpa_spark.stages.worker import Worker, pack, unpack

_KEY_POINT = ", ".join(f"{name} string" for name in KeyPoint._fields)
_READ = "read array<struct<sentence: string, logit: float>>"
# A sentence pasted into many otherwise different texts must not outvote the rest.
_MOST_WEIGHT = 3
_MOST_NESTED = 2000
_ROWS_PER_GROUP = 100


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
    drawn = first_rows(voiced, ["topic", "stance"], F.xxhash64("sentence_id", F.lit(seed)), size)
    fresh = F.lit(None).cast("boolean")
    if changes is not None:
        drawn, fresh = drawn.join(changes, "arg_id", "left"), F.col("change").isNotNull()
    weight = F.least("texts", F.lit(_MOST_WEIGHT)).alias("weight")
    return drawn.select("sentence_id", "arg_id", weight, fresh.alias("fresh")).join(
        encoded.drop("stems", "vector_id"), "sentence_id", "inner"
    )


@dataclass(frozen=True)
class Selector:
    matcher: Matcher
    quality: ModelFolder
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
        rows = spark.createDataFrame(numbered, f"{_KEY_POINT}, place long")
        if drawn is not None:
            rows = rows.unionByName(drawn, allowMissingColumns=True)
        slots = max(1, task_slots(spark) // max(1, groups)) if self.worker.local else 1
        selector = replace(self, worker=replace(self.worker, slots=slots))

        def of_group(group: pd.DataFrame) -> pd.DataFrame:
            return selector._of_group(group)

        grouped = spread(rows, groups * _ROWS_PER_GROUP, "topic", "stance").groupBy(
            "topic", "stance"
        )
        return grouped.applyInPandas(
            of_group, f"{_KEY_POINT}, prompt string, vector binary, {_READ}"
        )

    def _of_group(self, rows: pd.DataFrame) -> pd.DataFrame:
        topic, stance = rows["topic"].iloc[0], rows["stance"].iloc[0]
        is_given = rows["key_point_id"].notna()
        given = rows[is_given].sort_values("place")[list(KeyPoint._fields)]
        points = [KeyPoint(*row) for row in given.to_numpy()]
        support, nests = [0.0] * len(points), self.nests
        judge = self.worker.judge(topic or self.subject, bool(stance), self.matcher, self.nests)

        if not is_given.all():
            drawn = rows[~is_given].sort_values("sentence_id")
            sentences = Sample(
                list(drawn["sentence"]), unpack(drawn["vector"]), drawn["weight"].to_numpy()
            )
            seeds = [point.key_point for point in points]
            quality = self.worker.cross_encoder(self.quality)
            if seeds and drawn["fresh"].notna().all():
                fresh = drawn["fresh"].to_numpy(dtype=bool)
                found = extend(sentences, fresh, seeds, self.settings, judge, quality)
                nests = nests and len(found) > len(seeds)
            else:
                found = select(sentences, seeds, self.settings, judge, quality)
            support = [weight for _, weight in found]
            for name, _ in found:
                if name.source is not None:
                    point_id = generated_id(topic, stance, name.wording)
                    source = drawn["arg_id"].iloc[name.source]
                    points.append(KeyPoint(topic, stance, point_id, name.wording, None, source))

        wordings = [point.key_point for point in points]
        if not points:
            return pd.DataFrame(columns=[*KeyPoint._fields, "prompt", "vector", "read"])
        if nests and len(points) <= _MOST_NESTED:
            points = _nested(points, nest(wordings, judge.among(wordings), support))
        return pd.DataFrame(points).assign(
            prompt=list(map(judge.prompt, wordings)),
            vector=pack(judge.vectors(wordings)),
            read=judge.already_read(wordings),
        )


def _nested(points: list[KeyPoint], parents: list[int | None]) -> list[KeyPoint]:
    """Where the user has nested any key point, theirs stay as they are."""
    by_user = any(point.parent_id for point in points)
    return [
        point
        if parent is None or (by_user and point.source_arg_id is None)
        else point._replace(parent_id=points[parent].key_point_id)
        for point, parent in zip(points, parents, strict=True)
    ]
