import numpy as np
import pandas as pd
import pytest
from conftest import EXAMPLES

from kpa_spark.config import Selection
from kpa_spark.matching.matcher import open_matcher
from kpa_spark.models.folder import open_model
from kpa_spark.schema import GROUP, KeyPoint
from kpa_spark.selection.clusters import Grain, Sample, cluster, unit
from kpa_spark.selection.select import Selector
from kpa_spark.spark.worker import Worker, pack, unpack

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


def test_roberta_compares_no_unlike_key_points(monkeypatch):
    judge = FULL.judge("", False, open_matcher("roberta"))
    calls = spy(monkeypatch, FULL.cross_encoder(judge.matcher.cross_encoder), "score")
    points = ["Buses should run more often", "We need more frequent buses", "Lower the land tax"]

    assert judge.same(points).tolist() == [[1, 1, 0], [1, 1, 0], [0, 0, 1]]
    assert {text for call in calls for text in call} == {text.lower() for text in points[:2]}


def sample_of(vectors, arg_ids=None):
    vectors = np.array(list(map(unit, np.array(vectors, dtype=float))))
    rows = np.arange(len(vectors))
    return Sample(list(map(str, rows)), vectors, np.ones(len(rows)), np.array(arg_ids or rows))


def test_the_parts_of_a_point_in_varied_words_merge_and_other_points_stay_apart():
    """Each sentence has a direction of its own beside that of its point."""
    points = np.repeat([[1, 0.45, 0], [1, -0.45, 0], [0, 0, 1]], 6, axis=0)
    sample, rows = sample_of(np.hstack([points, np.eye(18)])), np.arange(18)
    assert list(map(len, cluster(sample, rows, Grain(0.45, 1, 0)))) == [6, 6, 6]
    merged = cluster(sample, rows, Grain(0.45, 0.55, 0))
    assert list(map(sorted, merged)) == [list(range(12)), list(range(12, 18))]


def test_one_writer_makes_no_key_point_by_repeating_it():
    sample = sample_of(np.ones((4, 2)), ["a", "a", "a", "b"])
    assert (sample.writers(np.arange(3)), sample.writers(np.arange(4))) == (1, 2)


def test_examples_widen_a_key_point():
    judge, said = FULL.judge("", False, FAST), ["The pavements are never gritted when it snows."]
    bare = KeyPoint("", "", "k", "Issue 7")
    shown = bare._replace(examples="Grit the paths in winter.\n\nIcy pavements are not salted.")
    found = [judge.matched(said, judge.vectors(said), [point])[0] for point in (bare, shown)]
    assert found == [False, True]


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
    selector = Selector(FAST, open_model("form"), Selection(), FULL, "", True)

    def found(table):
        return selector.key_points(spark, spark.createDataFrame(table), [], 1).collect()

    together = sorted(found(drawn))
    apart = sorted(point for _, group in drawn.groupby(GROUP) for point in found(group))
    assert len(together) > 10
    assert [point[:6] for point in together] == [point[:6] for point in apart]
    first, second = (unpack(point.vector for point in each) for each in (together, apart))
    assert first == pytest.approx(second, abs=1e-3)
