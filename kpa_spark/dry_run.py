"""`--dry-run`: what a run would cost. It reads the input and times the models on a few texts."""

import time
from collections import Counter

import pandas as pd
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from kpa_spark.config import Settings
from kpa_spark.inputs.arguments import OTHER_COLUMN, check_arguments, read_arguments
from kpa_spark.inputs.given import Inputs
from kpa_spark.inputs.key_points import assign, for_topics, read_key_points
from kpa_spark.inputs.origins import settle_origins
from kpa_spark.inputs.rows import commonest_first, row_counts, tally
from kpa_spark.matching.matcher import Matcher, choose_matcher
from kpa_spark.models.form import form_model
from kpa_spark.models.runtime.hub import fetch_bases
from kpa_spark.prepare.backends import text_backend
from kpa_spark.prepare.sentences import lacks_stance, sentence_rows, with_answers
from kpa_spark.prepare.stance import topics_to_infer
from kpa_spark.prepare.unread import encoder_work, least_sentences
from kpa_spark.schema import GROUP, KeyPoint
from kpa_spark.selection.choose import MOST_POINTS
from kpa_spark.selection.clusters import EXAMPLES
from kpa_spark.selection.llm.server import questions_for
from kpa_spark.selection.select import open_writer
from kpa_spark.spark.partitions import on_each_slot, spread, task_slots
from kpa_spark.spark.tables import to_pandas
from kpa_spark.spark.worker import Worker

_TRIED_SENTENCES, _TRIED_PAIRS = 200, 24
# As on the held-out training groups.
_KEPT_OF_TOP_K, _DOUBTFUL = 0.55, 0.45
_PAIRS_PER_POINT_SELECTED, _WORDINGS_PER_POINT = 8, 50
# Spark's own work in a whole run, over that in reading and splitting, which has been timed.
_ALL_OVER_READING = 3.0
# The stance model's pairs a second, over RoBERTa's.
_STANCE_SPEED = 1.25
# The writer takes as long for a key point and its heading as the encoder for so many sentences.
_SENTENCES_PER_POINT_WRITTEN = 120
_CHARACTERS_PER_WORDING, _CHARACTERS_PER_TOKEN, _TOKENS_PER_ANSWER = 50, 4, 8


def plan_run(
    spark: SparkSession, inputs: Inputs, settings: Settings, skip: list[str]
) -> tuple[dict[str, int], float]:
    """The counts that the manifest would hold, and the seconds."""
    matcher, settings = choose_matcher(settings)
    started, table = time.monotonic(), inputs.key_points or inputs.seeds
    points = read_key_points(spark, table, settings.input) if table else []
    read = read_arguments(spark, inputs.arguments, settings, skip).localCheckpoint()
    read, count, _ = settle_origins(read)
    rows, topics = check_arguments(read, settings, lists_topics=True)
    rows, backend = spread(rows, count, "arg_id"), text_backend(spark, settings.text.backend)
    rows = with_answers(rows, backend, settings).localCheckpoint()
    counts = row_counts(commonest_first(tally(rows, "reason").collect()), OTHER_COLUMN)
    arguments = rows.where(F.col("reason").isNull())
    sentences = sentence_rows(arguments.withColumns({"text_id": F.lit(""), "typicality": F.lit(0)}))
    size = F.count_distinct("sentence_id").alias("sentences")
    groups = to_pandas(sentences.groupBy(*GROUP).agg(size))
    worker = Worker.of(spark, settings)
    writer = open_writer(settings)
    fetch_bases(model.base for model in (form_model(), *matcher.folders))
    claimed = topics_to_infer(arguments, settings, worker)
    claims = {row.topic for row in claimed.collect()}
    unsided = arguments.where(lacks_stance()).groupBy("topic").count().collect()
    counts["stances_to_infer"] = sum(count for topic, count in unsided if topic in claims)
    reading = time.monotonic() - started

    # Where the side is yet to be inferred, either will do for counting.
    inferred = groups["stance"].isna() & groups["topic"].isin(claims)
    groups["stance"] = groups["stance"].mask(inferred, "pro").fillna("")
    keys = list(zip(groups["topic"], groups["stance"], strict=True))
    assigned = assign(for_topics(points, topics), keys, check=False)
    given = Counter(point[:2] for point in assigned)
    generated = _generated(groups, settings) * (inputs.key_points is None)
    counts |= _pairs(
        groups["sentences"], generated + [given[key] for key in keys], matcher, settings
    )

    if settings.llm.llm_url:
        counts |= _llm_cost(keys, generated, assigned, sentences, settings)

    encodes, scores = _rates(sentences, matcher, worker)
    slots = task_slots(spark)
    # A group's key points are selected by one task, while others may stand idle.
    alone = slots / max(1, min(len(keys), slots))
    wordings, judged = (
        alone * (each * generated).clip(upper=groups["sentences"]).sum()
        for each in (_WORDINGS_PER_POINT, _PAIRS_PER_POINT_SELECTED)
    )
    encoded = encoder_work(groups["sentences"], least_sentences(settings.matching, worker))
    work = (encoded + wordings) / encodes
    pairs = counts["pairs_scored"] + judged
    work += pairs / scores if scores else 0
    work += alone * generated.sum() * _SENTENCES_PER_POINT_WRITTEN / encodes if writer else 0
    work += counts["stances_to_infer"] / (_STANCE_SPEED * scores if scores else encodes / 4)
    return counts, _ALL_OVER_READING * reading + work / slots


def _generated(groups: pd.DataFrame, settings: Settings) -> pd.Series:
    """The held-out groups have about as many key points as the root of their sentences."""
    expected = (groups["sentences"] ** 0.5).round().astype(int)
    return expected.clip(upper=settings.selection.max_points or MOST_POINTS)


def _llm_cost(
    groups: list[tuple[str, str]],
    generated: pd.Series,
    given: list[KeyPoint],
    sentences: DataFrame,
    settings: Settings,
) -> dict[str, int]:
    """From the questions about stand-ins for the key points. Nothing is sent."""
    size = sentences.select(F.avg(F.length("sentence"))).collect()[0][0] or 0
    examples, wording = "\n".join(["x" * round(size)] * EXAMPLES), "x" * _CHARACTERS_PER_WORDING
    points = [
        KeyPoint(*group, str(at), wording, None, "source", examples)
        for group, count in zip(groups, generated, strict=True)
        for at in range(count)
    ]
    asked = questions_for(sorted(given + points, key=lambda point: point[:2]), settings)
    return {
        "llm_calls": len(asked),
        "llm_tokens_sent": sum(len(own.prompt) for own in asked) // _CHARACTERS_PER_TOKEN,
        "llm_tokens_received": sum(len(own.points) for own in asked) * _TOKENS_PER_ANSWER,
    }


def _pairs(
    sentences: pd.Series, points: pd.Series, matcher: Matcher, settings: Settings
) -> dict[str, int]:
    matching = settings.matching
    kept = (
        points if matching.pruning == "none" else points.clip(upper=_KEPT_OF_TOP_K * matching.top_k)
    )
    pruned = int((sentences * kept).sum())
    scored = int(pruned * (_DOUBTFUL if matching.cascade else 1)) if matcher.cross_encoder else 0
    return {
        "sentences": int(sentences.sum()),
        "key_points": int(points.sum()),
        "pairs_possible": int((sentences * points).sum()),
        "pairs_after_pruning": pruned,
        "pairs_scored": min(scored, matching.budget or scored),
    }


def _rates(sentences: DataFrame, matcher: Matcher, worker: Worker) -> tuple[float, float]:
    """Sentences and pairs a second in one task, while the other tasks are as busy."""
    scale = 50 if worker.expects_gpu else 1
    drawn = (
        sentences.orderBy("sentence_id").select("topic", "sentence").take(_TRIED_SENTENCES * scale)
    )
    texts = [row.sentence for row in drawn] or ["nothing"]
    prompts = [f"{row.topic}: a key point of about this many words" for row in drawn] or texts

    def timed() -> tuple[float, float]:
        encoder = worker.encoder(matcher.encoder)
        scorer = matcher.cross_encoder and worker.cross_encoder(matcher.cross_encoder)
        encoder.embed(texts[:8])
        started = time.monotonic()
        encoder.embed(texts)
        between, pairs = time.monotonic(), _TRIED_PAIRS * scale
        scored = len(scorer.score(texts[:pairs], prompts[:pairs])) if scorer else 0
        return len(texts) / (between - started), scored / (time.monotonic() - between + 1e-9)

    encodes, scores = pd.DataFrame(on_each_slot(sentences.sparkSession, timed)).median()
    return encodes, scores
