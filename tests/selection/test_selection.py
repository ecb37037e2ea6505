import numpy as np
import pandas as pd
import pytest
from conftest import EXAMPLES, table
from hypothesis import given
from hypothesis import strategies as st

from kpa_spark.config import Settings, load_settings
from kpa_spark.matching.local import GroupMatcher
from kpa_spark.matching.matcher import open_matcher
from kpa_spark.models.vectors import unit
from kpa_spark.schema import GROUP, KeyPoint, ancestors
from kpa_spark.selection.clusters import Granularity, Sample, cluster
from kpa_spark.selection.hierarchy import nest
from kpa_spark.selection.sample import draw_sample
from kpa_spark.selection.select import Selector
from kpa_spark.selection.settle import settle
from kpa_spark.spark.tables import each_row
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
    first, second = (GroupMatcher.load(FULL, "We should tax kites", True, FAST) for _ in range(2))
    vectors = first.vectors(["kites hit birds", "Kites hit birds", "Kites hit birds."])
    first.vectors(["KITES HIT BIRDS"])
    assert second.vectors(["kites hit birds"])[0] == pytest.approx(vectors[1], abs=1e-5)
    assert list(map(len, calls)) == [3, 1]


def test_roberta_compares_no_unlike_key_points(monkeypatch):
    matcher = GroupMatcher.load(FULL, "", False, open_matcher("roberta"))
    calls = spy(monkeypatch, FULL.cross_encoder(matcher.fitted.cross_encoder), "score")
    points = ["Buses should run more often", "We need more frequent buses", "Lower the land tax"]

    assert matcher.same(points).tolist() == [[1, 1, 0], [1, 1, 0], [0, 0, 1]]
    assert {text for call in calls for text in call} == {text.lower() for text in points[:2]}


def sample_of(vectors, arg_ids=None):
    vectors = np.array(list(map(unit, np.array(vectors, dtype=float))))
    rows = np.arange(len(vectors))
    return Sample(list(map(str, rows)), vectors, np.ones(len(rows)), np.array(arg_ids or rows))


def test_the_parts_of_a_point_in_varied_words_merge_and_other_points_stay_apart():
    """Each sentence has a direction of its own beside that of its point."""
    points = np.repeat([[1, 0.45, 0], [1, -0.45, 0], [0, 0, 1]], 6, axis=0)
    sample, rows = sample_of(np.hstack([points, np.eye(18)])), np.arange(18)
    assert list(map(len, cluster(sample, rows, Granularity(0.45, 1, 0)))) == [6, 6, 6]
    merged = cluster(sample, rows, Granularity(0.45, 0.55, 0))
    assert list(map(sorted, merged)) == [list(range(12)), list(range(12, 18))]


def test_one_writer_makes_no_key_point_by_repeating_it():
    sample = sample_of(np.ones((4, 2)), ["a", "a", "a", "b"])
    assert (sample.writers(np.arange(3)), sample.writers(np.arange(4))) == (1, 2)


def test_examples_widen_a_key_point():
    matcher, said = (
        GroupMatcher.load(FULL, "", False, FAST),
        ["The pavements are never gritted when it snows."],
    )
    bare = KeyPoint("", "", "k", "Issue 7")
    shown = bare._replace(examples="Grit the paths in winter.\n\nIcy pavements are not salted.")
    found = [matcher.matched(said, [point])[0] for point in (bare, shown)]
    assert found == [False, True]


def test_small_groups_get_the_same_key_points_together_as_apart(arguments):
    rows = arguments.groupby(GROUP).head(5).reset_index(drop=True)
    rows.loc[:1, "stance"] = ""
    vectors = [
        GroupMatcher.load(FULL, row.topic, bool(row.stance), FAST).vectors([row.argument])[0]
        for row in rows.itertuples()
    ]
    drawn = rows[[*GROUP, "arg_id"]].assign(
        sentence_id=rows["arg_id"],
        sentence=rows["argument"],
        vector=pack(np.array(vectors)),
        weight=1,
        fresh=False,
        place=None,
    )
    selector = Selector(FAST, None, Settings().resolved(False), FULL, "", True)

    def found(rows):
        return list(each_row(selector.of_partition([rows.sort_values(GROUP)])))

    together = sorted(found(drawn))
    apart = sorted(point for _, group in drawn.groupby(GROUP) for point in found(group))
    assert len(together) > 10
    assert [point[:6] for point in together] == [point[:6] for point in apart]
    first, second = (unpack(point.vector for point in each) for each in (together, apart))
    assert first == pytest.approx(second, abs=1e-3)


def test_the_sample_is_bounded_seeded_and_takes_one_copy_of_a_text(spark):
    ids = [f"{n:02}" for n in range(60)]
    sentences = table(
        spark, arg_id=ids, sentence_id=ids, text_id=["letter"] * 30 + ids[30:], typicality=range(60)
    )

    def drawn(size, seed):
        settings = load_settings(None, {"sample_size": size, "seed": seed})
        return {row.sentence_id for row in draw_sample(sentences, settings).collect()}

    assert drawn(100, 0) == set(ids[29:])
    first = drawn(10, 0)
    assert len(first) == 10
    assert first == drawn(10, 0) != drawn(10, 1)


@given(st.dictionaries(st.integers(0, 6), st.none() | st.integers(0, 7)))
def test_any_parent_links_become_a_forest(parents):
    lineages = ancestors(parents)
    for key, above in lineages.items():
        assert key not in above
        if above:
            assert above == [parents[key], *lineages[above[0]]]


def test_the_specific_point_nests_under_the_general_one():
    makes = np.array([[0, 0.9, 0], [0.6, 0, 0], [0.1, 0.1, 0]])
    assert nest(makes) == [1, None, None]


def test_a_point_goes_no_lower_than_it_makes_all_that_is_above():
    makes = np.array([[0, 0.1, 0], [0.9, 0, 0.1], [0.1, 0.6, 0]])
    assert nest(makes) == [None, 0, None]
    makes[2, 0] = 0.6
    assert nest(makes) == [None, 0, 1]


@pytest.mark.parametrize("name", ["encoder", "roberta"])
@pytest.mark.parametrize(("least", "kept"), [(1, "given rent"), (3, "given rent bus")])
def test_generated_points_that_too_few_in_the_sample_match_are_dropped(name, least, kept):
    matcher = GroupMatcher.load(FULL, "", False, open_matcher(name))
    texts = ["Rents are too high.", "The rent is far too high.", "We need more buses."]
    sample = Sample(texts, matcher.vectors(texts), np.ones(3), np.arange(3))
    wordings = {"rent": "Rents are too high", "bus": "We need more buses", "dog": "Dogs bark"}
    points = [KeyPoint("", "", "given", "Plant trees")]
    points += [KeyPoint("", "", *point, source_arg_id="0") for point in wordings.items()]
    settings = load_settings(None, {"min_points": least, "cascade": False}).resolved(False)
    settled = settle(points, sample, matcher, settings)
    assert [point.key_point_id for point in settled] == kept.split()
