"""Score warrants, and choose or rank among those of one claim and reason."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from kpa_spark.models.folder import ModelFolder
from kpa_spark.runs.chunks import apply_model
from kpa_spark.runs.store import Store
from kpa_spark.schema import PLACE
from kpa_spark.spark.worker import Worker, model_udf, pack, unpack
from kpa_spark.warrants.scorer import premise

TRIPLE = ["claim", "reason", "warrant"]


def triples_of(rows: DataFrame) -> DataFrame:
    """Each warrant of each row, with its claim and reason."""
    warrants = F.explode(F.array_compact(F.array("warrant", "warrant0", "warrant1")))
    return rows.select("claim", "reason", warrants.alias("warrant"))


def score_triples(
    triples: DataFrame, model: ModelFolder, worker: Worker, store: Store
) -> tuple[DataFrame, dict[str, int]]:
    """Each distinct claim, reason and warrant with its `score`, and counts of the models' work."""
    distinct, counts = store.counted("triples", triples.select(*TRIPLE).distinct())
    count, size = counts["rows"], worker.chunk_rows("cross-encoder")
    if model.kind == "secovarc":
        logits, encoded = _by_secovarc(distinct, count, model, worker, store)
        counts = {"sentences_encoded": encoded, "warrants_scored": count}
    else:
        keyed = distinct.withColumns({"key": F.xxhash64(*TRIPLE), "premise": _premise()})
        logit = worker.logits(model, "premise", "claim")
        logits, _ = apply_model("warrants", keyed, count, "key", logit, store, size)
        counts = {"warrants_scored": count}
    score = F.round(1 / (1 + F.exp(-F.col("logit"))), 6)
    return logits.select(*TRIPLE, score.alias("score")), counts


def choose(rows: DataFrame, scores: DataFrame) -> DataFrame:
    """For each row with two warrants, the better one. A tie goes to the first."""
    for side in "01":
        renamed = scores.toDF("claim", "reason", f"warrant{side}", f"score{side}")
        rows = rows.join(renamed, renamed.columns[:3], "inner")
    choice = (F.col("score1") > F.col("score0")).cast("int").alias("choice")
    label = F.col("label").cast("int").alias("label")
    texts = ["claim", "reason", "warrant0", "warrant1"]
    return rows.select("id", choice, "score0", "score1", label, *texts, *PLACE)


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
    return ranked.select("id", *TRIPLE, "score", rank, *PLACE)


def _by_secovarc(
    triples: DataFrame, count: int, model: ModelFolder, worker: Worker, store: Store
) -> tuple[DataFrame, int]:
    """The encoder reads each distinct sentence once. The layers above it cost next to nothing."""

    def encode(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
        for texts in batches:
            yield pd.Series(pack(load_scorer(worker, model).encode(list(texts))))

    def judge(batches: Iterator[tuple[pd.Series, pd.Series, pd.Series]]) -> Iterator[pd.Series]:
        for columns in batches:
            yield pd.Series(load_scorer(worker, model).judge(*map(unpack, columns)))

    texts = triples.select(F.explode(F.array(*TRIPLE)).alias("text")).distinct()
    vector, size = model_udf(encode, "binary")("text"), worker.chunk_rows("cross-encoder")
    vectors, read = apply_model(
        "sentences", texts, 3 * count, "text", vector.alias("v"), store, size
    )
    for role in TRIPLE:
        triples = triples.join(vectors.toDF(role, f"{role}_vector"), role, "inner")
    logit = model_udf(judge, "float")(*(f"{role}_vector" for role in TRIPLE))
    return store("logits", triples.select(*TRIPLE, logit.alias("logit"))), read


def load_scorer(worker: Worker, model: ModelFolder) -> Any:
    """The loaded network of either kind of scorer."""
    from kpa_spark.warrants.secovarc import Secovarc

    is_secovarc = model.kind == "secovarc"
    return worker.load(Secovarc.load, model) if is_secovarc else worker.cross_encoder(model)


def _premise() -> Column:
    @F.pandas_udf("string")  # type: ignore[call-overload]
    def joined(reasons: pd.Series, warrants: pd.Series) -> pd.Series:
        return pd.Series(map(premise, reasons, warrants), dtype=object)

    return joined("reason", "warrant")
