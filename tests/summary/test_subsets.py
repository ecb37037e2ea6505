"""Weights, small subsets and waves, against statsmodels and against chance."""

import numpy as np
import pandas as pd
import pytest
from conftest import table
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.proportion import confint_proportions_2indep

from kpa_spark.summary.changes import changed_points
from kpa_spark.summary.compare import with_tests
from kpa_spark.summary.intervals import wilson


def sums(subsets, weights, made):
    """The table that `compare` hands over, for people who `made` each point or did not."""
    rows = []
    for name in np.unique(subsets):
        own, says = weights[subsets == name], made[subsets == name]
        size = {"arguments": len(own), "distinct_texts": len(own), "subset": name}
        size |= dict.fromkeys(("total", "voices"), own.sum())
        size |= dict.fromkeys(("squares", "voice_squares"), own @ own)
        for point, column in enumerate(says.T):
            counts = dict.fromkeys(("count", "distinct_count"), column.sum())
            counts |= dict.fromkeys(("weighted_count", "voiced"), own @ column)
            rows.append(size | counts | {"key_point_id": point})
    return pd.DataFrame(rows).assign(topic="t", stance="", column="c")


@pytest.mark.parametrize("spread", [0, 0.8])
def test_shuffled_subsets_are_seldom_said_to_differ(spread):
    rng = np.random.default_rng(0)
    weights, made = rng.lognormal(0, spread, 400), rng.random((400, 8)) < np.linspace(0.03, 0.5, 8)
    labels = rng.choice(list("abcd"), 400, p=[0.5, 0.3, 0.15, 0.05])
    runs = (with_tests(sums(rng.permutation(labels), weights, made), 5) for _ in range(200))
    assert sum((run["difference"] != "").any() for run in runs) <= 10
    made[:, 0] = rng.random(400) < np.where(labels == "b", 0.6, 0.1)
    assert "higher" in set(with_tests(sums(labels, weights, made), 5)["difference"])


@given(st.lists(st.integers(1, 12), min_size=1, max_size=6))
def test_no_small_subset_can_be_worked_out_from_the_others(sizes):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    found = with_tests(sums(labels, np.ones(len(labels)), np.ones((len(labels), 1))), 5)
    hidden = np.array(sizes)[found["suppressed"]]
    assert found["suppressed"][np.array(sizes) < 5].all()
    assert (
        found[found["suppressed"]][["arguments", "count", "share", "p_value"]].isna().all(axis=None)
    )
    if min(sizes) >= 5:
        assert not len(hidden)
    elif len(hidden) < len(sizes):
        assert len(hidden) > 1
        assert hidden.sum() >= 5


def test_only_a_shift_beyond_its_interval_is_a_change(spark):
    def wave(ids, wordings, counts):
        low, high = wilson(np.array(counts), 200)
        found = {
            "count": counts,
            "share": np.array(counts) / 200,
            "share_low": low,
            "share_high": high,
        }
        rows = table(spark, key_point_id=list(ids), key_point=wordings, base=200, **found)
        return rows.selectExpr("*", "double(null) as weighted_share")

    then = wave("abcde", ["Buses", "Parks", "Rents", "Noise", "Dogs"], [40, 40, 80, 10, 9])
    now = wave("abcdf", ["Buses.", "Parks", "Rents", "Loud bars", "Cats"], [50, 70, 40, 90, 60])
    found = changed_points(now, then, False).orderBy("key_point_id").collect()

    assert [row.change for row in found] == "steady rising falling reworded gone new".split()
    assert [row.difference for row in found] == [0.05, 0.15, -0.2, None, None, None]
    expected = confint_proportions_2indep(70, 200, 40, 200, method="newcomb")
    assert (found[1].difference_low, found[1].difference_high) == pytest.approx(expected, abs=1e-5)
