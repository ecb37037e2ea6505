"""Pairs for the sentences of large groups that have no vector, straight from their text."""

import logging
from collections.abc import Iterable, Iterator
from functools import cache, reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from kpa_spark.matching.prune import as_pairs, collect_points, lean, portions
from kpa_spark.matching.students import Teacher
from kpa_spark.prepare.backends import TextBackend
from kpa_spark.prepare.encode import Encoded
from kpa_spark.prepare.unread import SPEED_UP
from kpa_spark.runs.chunks import in_chunks
from kpa_spark.runs.redaction import redact
from kpa_spark.runs.store import Store, Stored
from kpa_spark.schema import GROUP, PAIRS, STUDENTS, ddl
from kpa_spark.spark.partitions import spread_evenly
from kpa_spark.spark.tables import small_table

log = logging.getLogger(__name__)


class Completed(NamedTuple):
    # `PAIRS` of all sentences.
    pairs: Stored
    # The further sentences that the encoder has read, and the manifest's entry for each student.
    read: int
    students: list[dict[str, Any]]


def with_unread(
    pairs: Stored,
    encoded: Encoded,
    key_points: DataFrame,
    backend: TextBackend,
    teacher: Teacher,
    store: Store,
) -> Completed:
    """The `pairs` of the encoded sentences, joined by those of the rest. No vector is stored."""
    if (unread := encoded.unread) is None:
        return Completed(pairs, 0, [])
    spark, base = key_points.sparkSession, teacher.matcher.encoder.base
    numbered = [(*group, at) for at, group in enumerate(unread.sizes)]
    large = F.broadcast(small_table(spark, numbered, "topic string, stance string, number int"))
    points = collect_points(key_points.join(large, GROUP, "semi"), backend)

    def teach(batches: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        for group, rows in pd.concat([pd.DataFrame(columns=GROUP), *batches]).groupby(GROUP):
            if own := points.value.get(group):
                yield pd.DataFrame(
                    [dict(zip(GROUP, group, strict=True)) | teacher.taught(rows, own)]
                )

    lessons = spread_evenly(encoded.table.join(large, GROUP, "inner"), len(numbered), "number")
    taught = sorted(store("students", lessons.mapInPandas(teach, ddl(STUDENTS))).collect())
    students = spark.sparkContext.broadcast({row[:2]: (row.student, row.margin) for row in taught})

    def survivors(batches: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        from kpa_spark.models.student import Student

        @cache
        def student_of(group: tuple[str, str]) -> tuple[Student | None, float]:
            packed, margin = students.value[group]
            return Student.unpacked(base, bytes(packed)) if packed else None, margin

        for batch in batches:
            for group, rows, said, own in portions(batch, points.value):
                vectors, read = teacher.vectors(*student_of(group), group[0], said, own)
                found = as_pairs(
                    rows, said, vectors, own, teacher.matcher, teacher.settings.matching
                )
                # The first pair carries the count, which Spark sums while it writes.
                yield pd.DataFrame(found).assign(read=read * (np.arange(len(found["score"])) == 0))

    def pruned(rows: DataFrame) -> DataFrame:
        return lean(rows.mapInPandas(survivors, f"{ddl(PAIRS)}, read long"), teacher.matcher)

    size, total = SPEED_UP * teacher.worker.chunk_rows("encoder"), sum(unread.sizes.values())
    measures = {"doubtful": F.count_if("doubtful"), "read": F.sum("read")}
    stemmed = backend.with_stems(unread.table, "sentence")
    parts = in_chunks("sentences", stemmed, total, "sentence_id", pruned, store, size, **measures)
    table = reduce(DataFrame.unionByName, (part.table.select(*PAIRS) for part in [pairs, *parts]))
    counts = {name: sum(part.counts[name] for part in [pairs, *parts]) for name in pairs.counts}
    read = sum(part.counts["read"] for part in parts)
    return Completed(Stored(table, counts), read, [_described(row, unread.sizes) for row in taught])


def _described(row: Any, sizes: dict[tuple[str, str], int]) -> dict[str, Any]:
    used = row.student is not None
    outcome = "" if used else ", so the encoder reads the whole group"
    log.info(f"  a student agrees with the encoder at an F1 of {row.agreement:.2f}{outcome}")
    shown = {name: row[name] for name in ("stance", "checked", "agreement", "doubted")}
    return {"topic": redact(row.topic)} | shown | {"sentences": sizes[row[:2]], "used": used}
