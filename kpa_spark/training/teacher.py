"""Teacher pairs (`kpa data lessons`): pairs on topics without labels, scored by a large model."""

import logging

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame, SparkSession
from scipy.special import expit

from kpa_spark.api import execute
from kpa_spark.config import load_settings
from kpa_spark.inputs.datasets import read_argq, read_perspectrum
from kpa_spark.inputs.given import Inputs
from kpa_spark.inputs.labels import read_training_pairs
from kpa_spark.inputs.reader import Table
from kpa_spark.matching.matcher import Matcher, open_matcher
from kpa_spark.models.encoder import Encoder
from kpa_spark.prepare.text.splitting import split
from kpa_spark.schema import GROUP
from kpa_spark.spark.session import spark_session
from kpa_spark.spark.tables import to_pandas
from kpa_spark.spark.worker import Worker
from kpa_spark.training.argq import ARGKP_DEV_TOPICS, trainable
from kpa_spark.training.pairs import among_top, hold_out, prompts, with_signals

log = logging.getLogger(__name__)

# A claim this close to a topic that measures or calibrates the models is on that topic's subject.
_SAME_SUBJECT = 0.4
# The subjects of ArgKP's dev and test topics, and of the coded dev sets' debates.
_MEASURED_SUBJECTS = (
    r"uniform|gun|\barms\b|assault weapon|austerity|affirmative|quota|discrimination|vaccin|"
    r"social (?:media|network)|bottle|spank|corporal|gay|same.sex|pledge"
)
_MOST_PER_CLAIM = 3
# Comments without sides are one group, which is worth this many sides.
_SIDES_PER_SURVEY = 12
# The teacher reads each text's two closest key points, and its third if that has this chance.
_DOUBT = 0.25
_PAIRS_PER_REPORT = 1000


def teacher_pairs(
    name: str,
    labels: str,
    argq: str | None,
    perspectrum: str | None,
    comments: list[str],
    size: int,
) -> pd.DataFrame:
    """Pairs from these sources, on topics that `labels` lacks, with the teacher's probabilities."""
    teacher, pairs = open_matcher(name), []
    with spark_session() as spark:
        labelled = read_training_pairs(spark, [labels])
        if perspectrum:
            pairs.append(from_perspectrum(spark, perspectrum, labelled, teacher))
        sources: list[tuple[Table, str]] = [([path], "normal") for path in comments]
        if argq:
            rows = trainable(read_argq(spark, argq))
            sources.append((rows[~rows["topic"].isin(labelled["topic"])][["text", *GROUP]], "fine"))
        for source, granularity in sources:
            settings = load_settings(None, {"profile": "fast", "granularity": granularity})
            result = execute("summarize", spark, Inputs(source), settings)
            pairs.append(from_summary(result.summary, result.arguments, size))
    return label(pairs, teacher)


def from_perspectrum(
    spark: SparkSession, folder: str, labelled: pd.DataFrame, teacher: Matcher
) -> pd.DataFrame:
    """A cluster's shortest wording is its key point, and its longest an argument."""
    rows = read_perspectrum(spark, folder)
    rows = rows[~rows["topic"].str.contains(_MEASURED_SUBJECTS, case=False)]
    unseen = [*ARGKP_DEV_TOPICS, *set(hold_out(labelled)[1]["topic"])]
    encoder, claims = (
        Encoder.load_untuned(teacher.encoder, Worker().choose_device()),
        rows["topic"].unique(),
    )
    nearness = (encoder.embed(list(claims)) @ encoder.embed(unseen).T).max(axis=1)
    rows = rows[rows["topic"].isin(claims[nearness < _SAME_SUBJECT])]
    rows = rows[rows.groupby(GROUP)["cluster"].transform("nunique") > 2]
    ordered = rows.sort_values("text", key=lambda texts: texts.str.len(), kind="stable")
    points = ordered.drop_duplicates("cluster").rename(columns={"text": "key_point"})
    texts = ordered.drop(points.index).drop_duplicates("cluster", keep="last")
    drawn = texts.sample(frac=1, random_state=0).groupby(GROUP).head(_MOST_PER_CLAIM)
    return drawn[[*GROUP, "text"]].merge(points[[*GROUP, "key_point"]], on=GROUP)


def label(tables: list[pd.DataFrame], teacher: Matcher) -> pd.DataFrame:
    """The teacher's own probability for each pair that pruning would keep."""
    assert teacher.cross_encoder
    pairs = pd.concat(tables).drop_duplicates(ignore_index=True)
    pairs["arg_id"] = pairs.groupby([*GROUP, "text"]).ngroup()
    worker = Worker()
    pairs = with_signals(pairs, teacher, worker.choose_device())
    doubtful = among_top(pairs, teacher.pruning, 3) & (teacher.pruning.probability(pairs) > _DOUBT)
    pairs = pairs[among_top(pairs, teacher.pruning, 2) | doubtful]
    scorer, logits = worker.cross_encoder(teacher.cross_encoder), []
    for at in range(0, len(pairs), _PAIRS_PER_REPORT):
        log.info(f"label pair {at + 1:,} of {len(pairs):,}")
        chunk = pairs[at : at + _PAIRS_PER_REPORT]
        logits.append(scorer.score(list(chunk["text"]), prompts(chunk, teacher.reads_topic)))
    labels = expit(np.concatenate(logits).astype(float)).round(3)
    return pairs[[*GROUP, "text", "key_point"]].assign(label=labels)


def from_summary(summary: DataFrame, arguments: DataFrame, size: int) -> pd.DataFrame:
    """Some sentences of each group, each with all the key points that `summarize` found there."""
    points, texts = to_pandas(summary), to_pandas(arguments)
    texts = texts[~texts["arg_id"].isin(points["source_arg_id"])].sort_values("arg_id")
    texts["text"] = [[found.sentence for found in split(text)] for text in texts["text"]]
    texts = texts.explode("text").dropna(subset="text").sample(frac=1, random_state=0)
    most = np.where(texts["stance"] == "", _SIDES_PER_SURVEY * size, size)
    drawn = texts[texts.groupby(GROUP).cumcount() < most]
    return drawn[[*GROUP, "text"]].merge(points[[*GROUP, "key_point"]], on=GROUP)
