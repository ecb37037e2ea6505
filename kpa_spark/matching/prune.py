"""Bring each sentence together with its group's key points, and keep the pairs worth a score."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
from pyspark import Broadcast
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from kpa_spark.config import Matching
from kpa_spark.matching.cascade import Points, pruned_pairs
from kpa_spark.matching.matcher import Matcher
from kpa_spark.matching.signals import Texts
from kpa_spark.prepare.backends import TextBackend
from kpa_spark.runs.store import Store, Stored
from kpa_spark.schema import GROUP, PAIRS, SIGNALS, ddl
from kpa_spark.spark.partitions import ROWS_PER_TASK
from kpa_spark.spark.worker import unpack

# With their vectors, so many take about 100 MB on the driver and in each Python worker.
MOST_BROADCAST = 50_000
# For so few, shuffling the sentences costs less than fetching the key points.
_FEW_PAIRS = 200_000
_CELLS_AT_ONCE = 2_000_000
Columns = dict[Any, np.ndarray]
_ByGroup = Mapping[Any, Points]


def prune(
    encoded: DataFrame,
    key_points: Stored,
    backend: TextBackend,
    matcher: Matcher,
    settings: Matching,
    store: Store,
) -> Stored:
    """`PAIRS`, with the number that are `doubtful`. Few key points go to a large corpus whole."""
    sentences = encoded.select(*GROUP, "sentence_id", "sentence", "stems", "vector")
    rows, shared = sentences, None
    if key_points.counts["rows"] <= MOST_BROADCAST and key_points.counts["pairs"] > _FEW_PAIRS:
        shared = collect_points(key_points.table, backend)
    else:
        rows = _side_by_side(sentences, _stemmed(key_points.table, backend))

    def survivors(batches: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        known = ((batch, shared.value) for batch in batches) if shared else _with_points(batches)
        for batch, by_group in known:
            if parts := [
                as_pairs(own, said, unpack(own["vector"]), points, matcher, settings)
                for _, own, said, points in portions(batch, by_group)
            ]:
                yield pd.DataFrame({n: np.concatenate([part[n] for part in parts]) for n in PAIRS})

    pairs = lean(rows.mapInPandas(survivors, ddl(PAIRS)), matcher)
    return store.counted("pairs", pairs, doubtful=F.count_if("doubtful"))


def lean(pairs: DataFrame, matcher: Matcher) -> DataFrame:
    """Without what only a further score would need, where none is to come."""
    wanted = F.col("doubtful") | F.lit(bool(matcher.baseline))
    return pairs.withColumns(
        {n: F.when(wanted, F.col(n)) for n in (*SIGNALS, "sentence", "prompt", "cheap")}
    )


def collect_points(key_points: DataFrame, backend: TextBackend) -> "Broadcast[_ByGroup]":
    """Each group's key points, for every task."""
    ordered = sorted(_stemmed(key_points, backend).collect(), key=lambda row: row[:3])
    return key_points.sparkSession.sparkContext.broadcast(_by_group(ordered))


def portions(
    batch: pd.DataFrame, by_group: _ByGroup
) -> Iterator[tuple[Any, Columns, Texts, Points]]:
    """A group, as many of its rows as fit in memory, their sentences, and its key points."""
    columns = {name: batch[name].to_numpy() for name in batch.columns}
    for group, members in batch.groupby(GROUP).indices.items():
        if points := by_group.get(group):
            step = max(1, _CELLS_AT_ONCE // len(points.ids))
            for part in (members[at : at + step] for at in range(0, len(members), step)):
                rows = {name: values[part] for name, values in columns.items()}
                said = Texts(list(rows["sentence"]), list(map(frozenset, rows["stems"])))
                yield group, rows, said, points


def as_pairs(
    rows: Columns,
    said: Texts,
    vectors: np.ndarray,
    points: Points,
    matcher: Matcher,
    settings: Matching,
) -> Columns:
    """`PAIRS` for one of the `portions`."""
    pairs = pruned_pairs(said, vectors, points, matcher, settings)
    own, columns = pairs["row"], pairs["column"]
    pairs |= {"key_point_id": points.ids[columns], "prompt": points.prompts[columns]}
    pairs |= {name: rows[name][own] for name in ("sentence_id", "sentence")}
    return {name: pairs[name] for name in PAIRS}


def _stemmed(key_points: DataFrame, backend: TextBackend) -> DataFrame:
    return backend.with_stems(key_points, "key_point").select(
        *GROUP, "key_point_id", "key_point", "prompt", "stems", "vector", "sentences"
    )


def _side_by_side(sentences: DataFrame, points: DataFrame) -> DataFrame:
    """Each group's key points, and then its sentences. A large group comes in several pieces."""
    pieces = F.greatest(F.ceil(F.col("sentences") / ROWS_PER_TASK), F.lit(1))
    sizes = points.select(*GROUP, pieces.alias("pieces")).distinct()
    cut = sentences.join(sizes, GROUP, "inner")
    cut = cut.withColumn("piece", F.pmod(F.xxhash64("sentence_id"), "pieces"))
    copies = points.withColumn("piece", F.explode(F.sequence(F.lit(0).cast("long"), pieces - 1)))
    both = copies.unionByName(cut, allowMissingColumns=True).repartition(*GROUP, "piece")
    return both.sortWithinPartitions(*GROUP, "piece", F.asc_nulls_last("key_point_id"))


def _with_points(batches: Iterable[pd.DataFrame]) -> Iterator[tuple[pd.DataFrame, _ByGroup]]:
    """The sentences of each batch, with the key points that came in it or just before it."""
    waiting: dict[tuple[str, str], dict[str, Any]] = {}
    for batch in batches:
        is_point = batch["key_point_id"].notna()
        for row in batch[is_point].to_records():
            waiting.setdefault((row.topic, row.stance), {})[row.key_point_id] = row
        yield batch[~is_point], _by_group(row for own in waiting.values() for row in own.values())
        waiting = dict(list(waiting.items())[-1:])


def _by_group(key_points: Iterable[Any]) -> _ByGroup:
    """They come in the order of their groups and ids."""
    found = {}
    for group, own in groupby(key_points, lambda row: (row.topic, row.stance)):
        rows = list(own)
        found[group] = Points(
            bool(group[1]),
            np.array([row.key_point_id for row in rows], dtype=object),
            np.array([row.prompt for row in rows], dtype=object),
            Texts([row.key_point for row in rows], [frozenset(row.stems) for row in rows]),
            unpack(row.vector for row in rows),
        )
    return found
