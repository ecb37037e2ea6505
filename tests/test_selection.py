import numpy as np
import pandas as pd
import pytest
from conftest import EXAMPLES

from kpa_spark.config import Selection
from kpa_spark.io.groups import GROUP
from kpa_spark.models.folder import open_model
from kpa_spark.models.matcher import open_matcher
from kpa_spark.models.naming import Sample, name_clusters
from kpa_spark.stages.select import Selector
from kpa_spark.stages.worker import Worker, pack, unpack

FULL = Worker("cpu", "full")
FAST = open_matcher("encoder")


@pytest.fixture(scope="module")
def arguments():
    return pd.read_csv(EXAMPLES / "arguments.csv").astype(str).replace({"1": "pro", "-1": "con"})


def spy(monkeypatch, model, method):
    """The texts of each call."""
    calls, real = [], getattr(model, method)
    monkeypatch.setattr(
        model, method, lambda texts, *rest: calls.append(texts) or real(texts, *rest)
    )
    return calls


def test_no_topic_or_text_is_embedded_twice(monkeypatch):
    calls = spy(monkeypatch, FULL.encoder(FAST.encoder), "embed")
    first, second = (FULL.judge("We should tax kites", True, FAST) for _ in range(2))
    vectors = first.vectors(["kites hit birds", "Kites hit birds", "Kites hit birds."])
    first.vectors(["KITES HIT BIRDS"])
    assert second.vectors(["kites hit birds"])[0] == pytest.approx(vectors[1], abs=1e-5)
    assert list(map(len, calls)) == [3, 1]


def test_roberta_reads_no_hopeless_pair_of_a_survey(monkeypatch):
    judge = FULL.judge("", False, open_matcher("roberta"))
    calls = spy(monkeypatch, FULL.cross_encoder(judge.matcher.cross_encoder), "score")
    points = ["Buses should run more often", "Lower the property tax"]
    texts = ["We need buses that run more often.", "The library is lovely."]

    assert list(judge.matched(texts, judge.vectors(texts), points)) == [True, False]
    assert not judge.among(points).any()
    assert [text for call in calls for text in call] == [texts[0].lower()]


def test_rating_only_close_contests_gives_the_same_names(arguments, monkeypatch):
    (topic, _), rows = next(iter(arguments.groupby(GROUP)))
    judge, texts = FULL.judge(topic, True, FAST), list(rows["argument"])
    sample = Sample(texts, judge.vectors(texts), np.ones(len(texts)))
    clusters = np.array_split(np.arange(len(texts)), 8)
    quality = FULL.cross_encoder(open_model("quality"))
    calls = spy(monkeypatch, quality, "score")

    names = name_clusters(clusters, sample, judge, quality)
    monkeypatch.setattr("kpa_spark.models.naming._QUALITY_SPREAD", np.inf)
    assert names == name_clusters(clusters, sample, judge, quality)
    assert len(calls[0]) < len(calls[1])


def test_small_groups_get_the_same_key_points_together_as_apart(spark, arguments):
    rows = arguments.groupby(GROUP).head(5).reset_index(drop=True)
    rows.loc[:1, "stance"] = ""
    vectors = [
        FULL.judge(row.topic, bool(row.stance), FAST).vectors([row.argument])[0]
        for row in rows.itertuples()
    ]
    drawn = rows[[*GROUP, "arg_id"]].assign(
        sentence_id=rows["arg_id"],
        sentence=rows["argument"],
        vector=pack(np.array(vectors)),
        weight=1,
        fresh=False,
    )
    selector = Selector(FAST, open_model("quality"), Selection(), FULL, "", True)

    def found(table):
        return selector.key_points(spark, spark.createDataFrame(table), [], 1).collect()

    together = sorted(found(drawn))
    apart = sorted(point for _, group in drawn.groupby(GROUP) for point in found(group))
    assert len(together) > 10
    assert [point[:6] for point in together] == [point[:6] for point in apart]
    first, second = (unpack(point.vector for point in each) for each in (together, apart))
    assert first == pytest.approx(second, abs=1e-3)
