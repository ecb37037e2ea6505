"""Find copies and near-copies with MinHash and banding, never comparing all pairs."""

import itertools
import math
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from kpa_spark.config import Text
from kpa_spark.prepare.text.minhash import (
    BANDS,
    ENTRY,
    HASHES,
    LEAST_AGREEMENT,
    LEAST_WORDS,
    bucket_entries,
    close_to_leaders,
    signature,
)
from kpa_spark.runs.store import Store

# A task sorts the buckets of so many texts in about 200 MB. It gets them in several parts.
_TEXTS_PER_TASK, _PARTS_PER_TASK = 50_000, 16
# Many people write "Lower taxes" unprompted, so it takes far more copies of a short text.
_SHORT = 10
_CAMPAIGNS_LISTED, _CHARACTERS_LISTED = 10_000, 10_000
_NO_LETTERS = r"[^\p{L}\p{N}]+"


def mark_duplicates(arguments: DataFrame, count: int, store: Store) -> DataFrame:
    """Add `text_id`, which near-copies within a topic share, and each one's `typicality`."""
    letters = F.regexp_replace(F.lower(F.array_join("sentences.sentence", " ")), _NO_LETTERS, " ")
    wording = F.when(F.size("sentences") > 0, F.trim(letters)).otherwise(F.col("text"))
    keyed = arguments.withColumn("wording", wording)
    keyed = keyed.withColumn(
        "key", F.md5(F.to_json(F.struct("topic", F.col("wording").alias("text"))))
    )
    keyed = keyed.withColumn("number", F.conv(F.substring("key", 1, 15), 16, 10).cast("long"))
    offers, found = store.counted("offers", _offers(keyed.where(F.size("sentences") > 0), count))
    if not found["rows"]:
        return keyed.select(
            *arguments.columns, _text_id(), F.lit(0).cast("long").alias("typicality")
        )
    texts = _signatures(keyed.join(offers, "number", "semi"))
    # They are used twice, and a few are sooner made twice than stored.
    texts = store("signatures", texts) if count > _TEXTS_PER_TASK else texts
    joins = F.col("key") != F.col("leader")
    links, counts = store.counted("links", _links(offers, texts), joins=F.count_if(joins))
    keyed = keyed.join(links.where(~joins).select("key", "typicality"), "key", "left")
    if counts["joins"]:
        families = _components(links.where(joins).select("key", "leader"), store)
        keyed = keyed.join(families, "key", "left").withColumn("key", F.coalesce("family", "key"))
    typicality = F.coalesce("typicality", F.lit(0)).alias("typicality")
    return keyed.select(*arguments.columns, _text_id(), typicality)


def find_campaigns(arguments: DataFrame, settings: Text) -> DataFrame:
    """`CAMPAIGNS`: the texts that came in so often that they were not written independently."""
    typical = F.max(F.struct("typicality", "arg_id", "text")).alias("typical")
    is_short = F.size(F.split(F.trim("typical.text"), r"\s+")) < LEAST_WORDS
    opening = F.substring("typical.text", 1, _CHARACTERS_LISTED).alias("text")
    found = (
        arguments.where(F.size("sentences") > 0)
        .groupBy("topic", "text_id")
        .agg(F.count("*").alias("count"), F.count_distinct("text").alias("wordings"), typical)
        .where(F.col("count") >= settings.campaign_size * F.when(is_short, _SHORT).otherwise(1))
        .select("topic", "text_id", "count", "wordings", "typical.arg_id", opening)
    )
    return found.orderBy(F.desc("count"), "text_id").limit(_CAMPAIGNS_LISTED)


def _text_id() -> Column:
    return F.substring("key", 1, 16).alias("text_id")


def _offers(keyed: DataFrame, count: int) -> DataFrame:
    """The texts that may have near-copies, each with the `leaders` of its buckets.

    The buckets cross the shuffle packed into arrays, since Spark would be slow with a row for each.
    """
    tasks = math.ceil(max(1, count) / _TEXTS_PER_TASK)
    parts = np.uint64(tasks * _PARTS_PER_TASK)

    def packed(batches: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        for batch in (batch.drop_duplicates("number") for batch in batches):
            batch = batch.assign(hashes=list(map(signature, batch["wording"], batch["topic"])))
            if len(signed := batch.dropna(subset="hashes")):
                ids = (signed[name].to_numpy() for name in ("number", "topic_hash"))
                entries = bucket_entries(np.stack(list(signed["hashes"])), *ids)
                places = pd.Series(entries["bucket"] // np.uint64(2**32) % parts, dtype=int)
                rows = [
                    (n, entries[at].tobytes()) for n, at in places.groupby(places).indices.items()
                ]
                yield pd.DataFrame(rows, columns=["part", "entries"])

    def compared(batches: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        if held := b"".join(own for batch in batches for own in batch["entries"]):
            yield pd.DataFrame(close_to_leaders(np.frombuffer(held, ENTRY)))

    texts = keyed.select("number", "wording", "topic", F.xxhash64("topic").alias("topic_hash"))
    buckets = texts.mapInPandas(packed, "part long, entries binary").repartition(tasks, "part")
    close = buckets.mapInPandas(compared, "number long, leader long, size long")
    return close.groupBy("number").agg(
        F.sum("size").alias("shared"), F.collect_set("leader").alias("leaders")
    )


def _signatures(keyed: DataFrame) -> DataFrame:
    @F.pandas_udf("array<int>")  # type: ignore[call-overload]
    def sign(texts: pd.Series, topics: pd.Series) -> pd.Series:
        return pd.Series(list(map(signature, texts, topics)), dtype=object)

    texts = keyed.groupBy("key", "number", "topic", "wording").agg(F.count("*").alias("copies"))
    return texts.select("key", "number", "copies", sign("wording", "topic").alias("signature"))


def _links(offers: DataFrame, texts: DataFrame) -> DataFrame:
    """A text is compared with the first text of each of its buckets, and no other.

    It is also linked to itself, so that its `typicality` comes out of the same pass: the copy that
    shares its buckets with most others is the closest to the original.
    """
    leader = F.explode(F.array_union("leaders", F.array("number"))).alias("leader")
    leaders = texts.select("number", "key", "signature").toDF("leader", "leader_key", "theirs")
    agrees = F.zip_with("signature", "theirs", lambda first, second: first == second)
    typicality = F.col("shared") + BANDS * (F.col("copies") - 1)
    return (
        offers.select("number", "shared", leader)
        .join(texts, "number", "inner")
        .join(leaders, "leader", "inner")
        .where(F.size(F.array_remove(agrees, False)) >= LEAST_AGREEMENT * HASHES)
        .select("key", F.col("leader_key").alias("leader"), typicality.alias("typicality"))
    )


def _components(links: DataFrame, store: Store) -> DataFrame:
    """Label each linked text with the least key that it is connected to, as `family`."""
    edges = links.union(links.select("leader", "key")).toDF("key", "neighbour")
    labels = edges.groupBy("key").agg(F.min(F.least("key", "neighbour")).alias("family"))
    for step in itertools.count():
        offered = labels.toDF("neighbour", "offer")
        lower = edges.join(offered, "neighbour", "inner").join(labels, "key", "inner")
        # Relabelling whole families, not single texts, ends a long chain in few steps.
        merges = lower.where("offer < family").groupBy("family").agg(F.min("offer").alias("offer"))
        merged = labels.join(merges, "family", "left")
        merged, counts = store.counted(f"families-{step}", merged, moved=F.count("offer"))
        labels = merged.select("key", F.coalesce("offer", "family").alias("family"))
        if not counts["moved"]:
            break
    return labels
