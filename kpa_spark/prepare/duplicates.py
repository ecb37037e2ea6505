"""Find copies and near-copies with MinHash and banding, never comparing all pairs."""

import itertools

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from kpa_spark.config import Text
from kpa_spark.prepare.sentences import content
from kpa_spark.prepare.text.minhash import HASHES, LEAST_WORDS, signature, sketch
from kpa_spark.runs.store import Store

_BAND = 3
_LEAST_AGREEMENT = 0.6
# Many people write "Lower taxes" unprompted, so it takes far more copies of a short text.
_SHORT = 10
_CAMPAIGNS_LISTED, _CHARACTERS_LISTED = 10_000, 10_000


def mark_duplicates(arguments: DataFrame, store: Store) -> DataFrame:
    """Add `text_id`, which near-copies within a topic share, and each one's `typicality`."""
    letters = F.regexp_replace(F.lower(content()), r"[^\p{L}\p{N}]+", " ")
    wording = F.when(F.size("sentences") > 0, F.trim(letters)).otherwise(F.col("text"))
    keyed = arguments.withColumn("key", F.md5(F.to_json(F.struct("topic", wording.alias("text")))))
    # Each text is in many buckets, and Spark groups and joins numbers far faster than strings.
    keyed = keyed.withColumn("number", F.conv(F.substring("key", 1, 15), 16, 10).cast("long"))
    texts = store("signatures", _signatures(keyed))

    bands = F.array(*(F.slice("signature", at + 1, _BAND) for at in range(0, HASHES, _BAND)))
    members = (
        texts.where(F.col("signature").isNotNull())
        .select("number", "copies", F.xxhash64("topic").alias("topic"), "signature")
        .select("number", "copies", "topic", F.posexplode(bands))
        .select("number", "copies", F.xxhash64("topic", "pos", "col").alias("bucket"))
    )
    buckets = members.groupBy("bucket").agg(
        F.min("number").alias("leader"), F.sum("copies").alias("size")
    )
    # The copy that shares its buckets with most others is the closest to the original.
    shared = members.join(buckets.where(F.col("size") > 1), "bucket", "inner").groupBy("number")
    offers = shared.agg(F.sum("size").alias("typicality"), F.collect_set("leader").alias("leaders"))
    joins = F.col("key") != F.col("leader")
    links, counts = store.counted("links", _links(offers, texts), joins=F.count_if(joins))
    keyed = keyed.join(links.where(~joins).select("key", "typicality"), "key", "left")
    if counts["joins"]:
        families = _components(links.where(joins).select("key", "leader"), store)
        keyed = keyed.join(families, "key", "left").withColumn("key", F.coalesce("family", "key"))
    typicality = F.coalesce("typicality", F.lit(0)).alias("typicality")
    return keyed.select(*arguments.columns, F.substring("key", 1, 16).alias("text_id"), typicality)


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


def _signatures(keyed: DataFrame) -> DataFrame:
    @F.pandas_udf("signature array<int>, low long, high long")  # type: ignore[call-overload]
    def sign(texts: pd.Series, topics: pd.Series) -> pd.DataFrame:
        found = map(signature, texts, topics)
        rows = [(None, 0, 0) if hashes is None else (hashes, *sketch(hashes)) for hashes in found]
        return pd.DataFrame(rows, columns=["signature", "low", "high"])

    keys = ["key", "number", "topic"]
    texts = keyed.groupBy(*keys).agg(
        F.min(content()).alias("content"), F.count("*").alias("copies")
    )
    signed = texts.select(*keys, "copies", sign("content", "topic").alias("signed"))
    return signed.select(*keys, "copies", "signed.*")


def _links(offers: DataFrame, texts: DataFrame) -> DataFrame:
    """A text is compared with the first text of each of its buckets, and no other.

    It is also linked to itself, so that its `typicality` comes out of the same pass.
    """

    def with_both(pairs: DataFrame, *columns: str) -> DataFrame:
        own = texts.select("number", *columns)
        leaders = own.toDF("leader", *(f"leader_{name}" for name in columns))
        return pairs.join(own, "number", "inner").join(leaders, "leader", "inner")

    leader = F.explode(F.array_union("leaders", F.array("number"))).alias("leader")
    pairs = offers.select("number", "typicality", leader)
    # In a large topic most texts share a bucket by chance. The sketches part nearly all of those.
    differing = F.bit_count(F.expr("(low ^ leader_low) | (high ^ leader_high)"))
    close = with_both(pairs, "low", "high").where(HASHES - differing >= _LEAST_AGREEMENT * HASHES)
    agrees = F.zip_with("signature", "leader_signature", lambda first, second: first == second)
    return (
        with_both(close.select(*pairs.columns), "key", "signature")
        .where(F.size(F.array_remove(agrees, False)) >= _LEAST_AGREEMENT * HASHES)
        .select("key", F.col("leader_key").alias("leader"), "typicality")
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
