"""`--budget`, `--dry-run` and the cascade."""

import re

import numpy as np
import pandas as pd
import pytest
from conftest import EXAMPLES
from hypothesis import given
from hypothesis import strategies as st

import kpa_spark
from kpa_spark.config import load_settings
from kpa_spark.matching import estimates
from kpa_spark.matching.budget import draw


@given(st.lists(st.tuples(st.integers(-5, 5), st.integers(1, 4)), min_size=1), st.integers(1, 30))
def test_a_draw_fills_the_budget_and_never_exceeds_it(cases, budget):
    levels, costs = np.array(cases).T
    least = estimates.least_level(levels, costs, budget)
    assert costs[levels >= least].sum() <= budget
    assert least == -np.inf or costs[levels >= least - 1].sum() > budget


@pytest.mark.slow
def test_estimates_are_unbiased_where_the_encoder_is_not(spark, store):
    """200 key points have the same arguments, so one run of the stage makes 200 draws."""
    rng, size = np.random.default_rng(0), 120
    cheap = rng.normal(0, 0.6, size)
    truth = rng.random(size) < 0.85 * estimates.chance(cheap, 0.45)
    copies = np.where(np.arange(size) == 0, 30, 1)
    sentences = pd.DataFrame({"sentence_id": np.repeat(np.arange(size), copies)})
    sentences = sentences.assign(arg_id=sentences.index, topic="t", stance="")
    pairs = pd.DataFrame({"sentence_id": np.arange(size), "cheap": cheap, "truth": truth})
    pairs = pairs.merge(pd.DataFrame({"key_point_id": np.arange(200).astype(str)}), how="cross")
    table = spark.createDataFrame(pairs.assign(pair_id=pairs.index.astype(str)))
    table = table.selectExpr("*", "0.0 score", "true doubtful")
    rows = spark.createDataFrame(sentences)

    drawn = draw(table, rows, load_settings(None, {"budget": 6000}), store)
    assert 5950 < drawn.pairs.count() <= 6000
    # Nothing but the sample may inform the estimate.
    read = table.join(drawn.pairs, "pair_id").where("truth").join(rows, "sentence_id")
    found = drawn.estimates(read, store).toPandas()

    count = copies[truth].sum()
    assert copies @ estimates.chance(cheap, 0.45) > count + 5
    assert found["estimate"].mean() == pytest.approx(count, abs=2)
    assert 0.93 <= ((found["low"] <= count) & (count <= found["high"])).mean() <= 0.98


@pytest.mark.slow
def test_a_run_keeps_its_budget_and_marks_its_estimates(spark, phones, phones_run):
    result = kpa_spark.summarize(pd.read_csv(phones), budget=10, cascade=False)
    summary, full = result.summary.toPandas(), pd.read_csv(phones_run / "summary.csv")
    assert 7 <= result.manifest["counts"]["pairs_scored"] <= 10
    assert summary["estimated"].all()
    assert not full["estimated"].any()
    assert summary["share"].between(summary["share_low"], summary["share_high"]).all()
    both = full.merge(summary, on="key_point_id")
    assert both["share_x"].between(both["share_low_y"], both["share_high_y"]).mean() > 0.6
    assert "≈" in result._repr_html_()


@pytest.mark.slow
def test_a_dry_run_counts_and_writes_nothing(kpa, phones, tmp_path):
    flags = ["--key-points", EXAMPLES / "key_points.csv", "--budget", 20, "--dry-run"]
    status, out, _ = kpa("match", phones, "--out", tmp_path / "out", *flags)
    figures = {label: int(count) for count, label in re.findall(r"(\d+)  (.+)", out)}
    assert (status, figures["rows read"], figures["pairs expected for RoBERTa"]) == (0, 66, 20)
    assert figures["pairs possible"] == 3 * figures["distinct sentences to encode"] >= 3 * 66
    assert re.search(r"Expected time: about \d+ (seconds|minutes)", out)
    assert not list(tmp_path.iterdir())
