from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import pytest
from conftest import table
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, fisher_exact

from kpa_spark.config import Output
from kpa_spark.matching.score import Scored
from kpa_spark.models.form import KEY_POINT
from kpa_spark.spark.worker import Worker
from kpa_spark.summary.compare import with_tests
from kpa_spark.summary.counts import rank, supported
from kpa_spark.summary.intervals import subset_p_values, wilson
from kpa_spark.summary.quotes import with_quotes
from kpa_spark.summary.themes import theme_counts, theme_rows

# Every sentence reads as well as every other.
alike = partial(np.zeros_like, dtype=float)


def points(spark, ids, ancestors, source="cast(null as string)"):
    rows = table(spark, key_point_id=list(ids), key_point=list(ids), ancestors=ancestors)
    return rows.selectExpr("*", f"{source} source_arg_id", "'' examples", "'T' theme", "'' wording")


def scored(spark, arg_ids, point_ids, text_ids):
    ids = {"arg_id": list(arg_ids), "key_point_id": list(point_ids), "text_id": list(text_ids)}
    matches = table(spark, **ids, sentence="s", score=0.9)
    return Scored(matches, matches, None, None, 0)


def test_a_subtree_counts_each_argument_once(spark):
    given = points(spark, "abcd", [[], ["a"], ["b", "a"], []])
    arguments = table(
        spark, text_id=list("12335678"), non_answer=False, stance_inferred=False, weight=1.0
    )
    counted = supported(given, scored(spark, "11234", "abbcc", "11233"), None)
    summary = rank(*counted, arguments, Output(), alike).orderBy("rank")
    columns = ["key_point_id", "count", "distinct_count", "subtree_count", "parent_id", "share"]
    assert list(map(list, summary.select(*columns).collect())) == [
        ["b", 2, 2, 4, "a", 0.25],
        ["c", 2, 1, 2, "b", 0.25],
        ["a", 1, 1, 4, None, 0.125],
        ["d", 0, 0, 0, None, 0],
    ]


def test_a_least_count_drops_generated_points_only_with_their_matches(spark):
    found = points(spark, "abc", [[], ["a"], ["b", "a"]], "if(key_point_id = 'c', null, '1')")
    kept, left = supported(found, scored(spark, "12345", "aaabb", "12345"), 3)
    assert dict(kept.select("key_point_id", "ancestors").collect()) == {"a": [], "c": ["a"]}
    assert {row.key_point_id for row in left.matches.collect()} == {"a"}


def test_quotes_differ_from_each_other_and_from_the_key_point(spark):
    texts = [
        "Rent is high",
        "Flats cost a fortune",
        "Flats cost a fortune here",
        "A copy",
        "We overpay",
    ]
    matches = table(
        spark,
        arg_id=list("12345"),
        text_id=list("12325"),
        sentence=texts,
        score=[0.99, 0.95, 0.94, 0.93, 0.8],
        key_point_id="k",
    )
    point = table(spark, key_point_id=["k"], key_point="Rent is high")
    quotes = with_quotes(point, matches, 2, alike).first().quotes
    assert [quote["arg_id"] for quote in quotes] == ["2", "5"]


def test_of_two_sure_quotes_that_which_reads_alone_comes_first(spark):
    texts = ["And that is why he said it was just too much for them.", "Flats cost a fortune."]
    matches = table(
        spark,
        arg_id=["1", "2"],
        text_id=["1", "2"],
        sentence=texts,
        score=[0.95, 0.9],
        key_point_id="k",
    )
    point = table(spark, key_point_id=["k"], key_point="Rent is high")
    quotes = with_quotes(point, matches, 1, Worker().asker(KEY_POINT)).first().quotes
    assert [quote["arg_id"] for quote in quotes] == ["2"]


def test_a_theme_counts_each_argument_once(spark):
    given = table(
        spark,
        key_point_id=list("abcd"),
        theme=["Cost", "Cost", "Noise", "Pets"],
        count=[2, 2, 4, 0],
    )
    counts = theme_counts(given, scored(spark, "12231234", "aabbcccc", "12231234").matches)
    rows = given.join(counts, ["topic", "stance", "theme"], "left").collect()
    found = theme_rows([row.asDict() | {"arguments": 6, "non_answers": 1} for row in rows])
    assert [row[2:5] for row in found] == [("Noise", 4, 0.8), ("Cost", 3, 0.6), ("Pets", 0, 0)]


def test_only_a_real_difference_between_subsets_is_flagged():
    """Of 40 points that both subsets make alike, chance makes some look different."""
    rates = {f"same{n}": (0.2, 0.2) for n in range(40)} | {"real": (0.4, 0.15)}
    counts = np.random.default_rng(0).binomial(300, list(rates.values())).ravel()
    rows = pd.DataFrame(product(rates, ["east", "west"]), columns=["key_point_id", "subset"])
    rows = rows.assign(
        topic="t", stance="", column="c", arguments=300, distinct_texts=300, total=None
    )

    found = with_tests(rows.assign(count=counts, distinct_count=counts))

    assert (found["p_value"][found["key_point_id"] != "real"] < 0.05).any()
    flagged = found[found["difference"] != ""][["key_point_id", "subset", "difference"]]
    assert flagged.to_numpy().tolist() == [["real", "east", "higher"], ["real", "west", "lower"]]


@given(st.integers(1, 500).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n))))
def test_intervals_are_wilson_s(case):
    expected = binomtest(*case).proportion_ci(method="wilson")
    assert wilson(*case) == pytest.approx((expected.low, expected.high), abs=1e-6)


def test_subset_p_values_double_fisher_s_one_sided_test():
    one_sided = fisher_exact([[30, 70], [20, 180]], alternative="greater").pvalue
    assert subset_p_values(30, 100, 50, 300) == pytest.approx(2 * one_sided)
