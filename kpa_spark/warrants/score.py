"""Score warrants, and choose or rank among those of one claim and reason."""

from collections.abc import Iterator

import pandas as pd
from pyspark import Accumulator
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from kpa_spark.matching.score import probability
from kpa_spark.models.folder import ModelFolder
from kpa_spark.runs.store import Store
from kpa_spark.spark.partitions import apply_model
from kpa_spark.spark.worker import Worker, pack, unpack
from kpa_spark.warrants.scorer import premise

TRIPLE = ["claim", "reason", "warrant"]
_PLACE = ["file", "line"]


def triples_of(rows: DataFrame) -> DataFrame:
    """Each warrant of each row, with its claim and reason."""
    warrants = F.explode(F.array_compact(F.array("warrant", "warrant0", "warrant1")))
    return rows.select("claim", "reason", warrants.alias("warrant"))


def score_triples(
    triples: DataFrame, model: ModelFolder, worker: Worker, store: Store
) -> tuple[DataFrame, dict[str, int]]:
    """Each distinct claim, reason and warrant with its `score`, and counts of the models' work."""
    distinct = store("triples", triples.select(*TRIPLE).distinct())
    read = _by_secovarc if model.kind == "secovarc" else _by_cross_encoder
    logits, counts = read(distinct, model, worker, store)
    return logits.select(*TRIPLE, probability(F.col("logit")).alias("score")), counts


def choose(rows: DataFrame, scores: DataFrame) -> DataFrame:
    """For each row with two warrants, the better one. A tie goes to the first."""
    for side in "01":
        renamed = scores.toDF("claim", "reason", f"warrant{side}", f"score{side}")
        rows = rows.join(renamed, renamed.columns[:3], "inner")
    choice = (F.col("score1") > F.col("score0")).cast("int").alias("choice")
    label = F.col("label").cast("int").alias("label")
    texts = ["claim", "reason", "warrant0", "warrant1"]
    return rows.select("id", choice, "score0", "score1", label, *texts, *_PLACE)


def count_choices(choices: DataFrame) -> dict[str, int]:
    [totals] = choices.agg(
        F.count("*").alias("choices"),
        F.count("label").alias("choices_labelled"),
        F.count_if(F.col("choice") == F.col("label")).alias("choices_right"),
    ).collect()
    return totals.asDict()


def rank_warrants(rows: DataFrame, scores: DataFrame) -> DataFrame:
    """For each row with one warrant, its rank within its claim and reason. Repeats share one."""
    best_first = Window.partitionBy("claim", "reason").orderBy(F.desc("score"), "warrant")
    ranked = scores.join(rows, TRIPLE, "inner")
    rank = F.dense_rank().over(best_first).alias("rank")
    return ranked.select("id", *TRIPLE, "score", rank, *_PLACE)


def _by_secovarc(
    triples: DataFrame, model: ModelFolder, worker: Worker, store: Store
) -> tuple[DataFrame, dict[str, int]]:
    """The encoder reads each distinct sentence once. The layers above it cost next to nothing."""

    def vector(calls: Accumulator) -> Column:
        def encode(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
            for texts in batches:
                calls.add(len(texts))
                yield pd.Series(pack(worker.secovarc(model).encode(list(texts))))

        udf = F.pandas_udf(encode, "binary").asNondeterministic()  # type: ignore[call-overload]
        return udf("text").alias("vector")

    def judge(batches: Iterator[tuple[pd.Series, pd.Series, pd.Series]]) -> Iterator[pd.Series]:
        for columns in batches:
            yield pd.Series(worker.secovarc(model).judge(*map(unpack, columns)))

    logit = F.pandas_udf(judge, "float").asNondeterministic()  # type: ignore[call-overload]
    sentences = triples.select(F.explode(F.array(*TRIPLE)).alias("text")).distinct()
    size = worker.chunk_rows("cross-encoder")
    vectors, encoded = apply_model("sentences", sentences, "text", vector, store, size)
    for role in TRIPLE:
        triples = triples.join(vectors.toDF(role, f"{role}_vector"), role, "inner")
    of_vectors = logit(*(f"{role}_vector" for role in TRIPLE)).alias("logit")
    logits = store("logits", triples.select(*TRIPLE, of_vectors))
    return logits, {"sentences_encoded": encoded, "warrants_scored": logits.count()}


def _by_cross_encoder(
    triples: DataFrame, model: ModelFolder, worker: Worker, store: Store
) -> tuple[DataFrame, dict[str, int]]:
    keyed = triples.withColumn("key", F.xxhash64(*TRIPLE))
    logit, size = worker.logits(model, _premise(), "claim"), worker.chunk_rows("cross-encoder")
    logits, scored = apply_model("warrants", keyed, "key", logit, store, size)
    return logits, {"warrants_scored": scored}


def _premise() -> Column:
    @F.pandas_udf("string")  # type: ignore[call-overload]
    def joined(reasons: pd.Series, warrants: pd.Series) -> pd.Series:
        return pd.Series(map(premise, reasons, warrants), dtype=object)

    return joined("reason", "warrant")
