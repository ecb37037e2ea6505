"""Spark NLP on the JVM. `make test-all` fetches the jar, and runs these on Spark 3.5."""

import json
import os

import pandas as pd
import pytest

from kpa_spark.config import Settings
from kpa_spark.prepare.backends import text_backend
from kpa_spark.prepare.sentences import with_answers

pytestmark = [
    pytest.mark.spark_nlp,
    pytest.mark.skipif(
        "KPA_SPARK_NLP_JAR" not in os.environ, reason="KPA_SPARK_NLP_JAR is not set"
    ),
]


@pytest.fixture
def backend(spark):
    return text_backend(spark, "spark-nlp")


def test_sentences_keep_their_offsets(spark, backend):
    text = "🙂🙂 <b>Dr. Lee</b> is right. Rents are high! Fix the roads, cut the taxes"
    rows = spark.createDataFrame([("1", text, None)], "arg_id string, text string, reason string")
    assert backend.with_ends(rows).first().ends == [
        text.index(" Rents"),
        text.index(" Fix"),
        len(text),
    ]
    found = with_answers(rows, backend, Settings()).first().sentences
    assert [text[start:end] for start, end, _ in found[1:]] == [
        "Rents are high!",
        "Fix the roads",
        "cut the taxes",
    ]


def test_stems_drop_stop_words_but_keep_not(spark, backend):
    rows = spark.createDataFrame(
        [("The city's trains aren't running, running!",), ("it is",)], ["s"]
    )
    found = [sorted(row.stems) for row in backend.with_stems(rows, "s").collect()]
    assert found == [["citi", "not", "run", "train"], []]


def test_both_back_ends_feed_the_same_stages(kpa, phones, phones_run, tmp_path):
    assert kpa("summarize", phones, "--out", tmp_path, "--backend", "spark-nlp")[0] == 0
    assert json.loads((tmp_path / "manifest.json").read_text())["counts"]["pairs_scored"] > 0
    ours, theirs = (
        set(pd.read_csv(run / "summary.csv")["key_point"]) for run in (tmp_path, phones_run)
    )
    assert len(ours & theirs) >= 0.8 * len(theirs)
