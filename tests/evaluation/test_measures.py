import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

from kpa_spark.evaluation.grouping import grouping_scores
from kpa_spark.evaluation.hierarchy import found_relations, labelled_relations, relation_scores
from kpa_spark.evaluation.matching import mean_average_precision
from kpa_spark.evaluation.report import describe_matching, matching_report


def pairs(rows):
    table = pd.DataFrame(rows, columns=["arg_id", "key_point_id", "label"])
    return table.astype({"label": float}).assign(topic="t", stance="pro")


@pytest.mark.slow
def test_the_published_predictions_get_the_published_figures(kpa, data):
    folder = data / "argkp2021"
    predictions = folder / "modern_talking_roberta_dev.json"
    status, out, _ = kpa("evaluate", "matching", predictions, "--data", folder, "--json")
    assert status == 0
    report = json.loads(out)
    names = ("strict", "relaxed", "original_strict", "original_relaxed")
    assert [round(report[name], 5) for name in names] == [0.69244, 0.94298, 0.87925, 0.98377]
    low, high = report["intervals"]["strict"]
    assert 0.6 < low < report["strict"] < high < 0.8
    assert np.mean([row["strict"] for row in report["topics"]]) == pytest.approx(report["strict"])


def test_counts_and_errors_by_hand():
    labels = pairs(
        [
            ("a", "k", 1),
            ("b", "k", 1),
            ("c", "k", 0),
            ("d", "k", None),
            ("a", "m", 1),
            ("b", "m", 0),
        ]
    )
    labels = labels.assign(text="\x1b[2J", key_point="point")
    scores = {"a": {"k": 0.9}, "b": {"k": 0.2, "m": 0.1}, "c": {"k": 0.8}, "d": {"k": 0.7}}
    report = matching_report(labels, scores, 0.5, 5)
    expected = {
        "share_error": (0 + 50) / 2,
        "precision_strict": 1 / 3,
        "precision_relaxed": 2 / 3,
        "recall": 1 / 3,
        "pruning_recall": 2 / 3,
        "pruning_recall_arguments": 1,
    }
    assert {name: report[name] for name in expected} == pytest.approx(expected)
    errors = [(row["error"], row["arg_id"], row["score"]) for row in report["worst_errors"]]
    assert errors == [("wrong", "c", 0.8), ("missed", "a", None), ("missed", "b", 0.2)]
    assert "\x1b" not in describe_matching(report)
    assert matching_report(labels, scores, 0.95, 5)["precision_strict"] is None


@given(st.lists(st.tuples(st.booleans(), st.integers(1, 5)), min_size=1).filter(lambda r: r[0][0]))
def test_average_precision_is_scikit_learn_s(top):
    rows = top + [(False, 0)] * len(top)
    labels = pairs([(str(n), "k", label) for n, (label, _) in enumerate(rows)])
    found = mean_average_precision(labels, {str(n): {"k": s} for n, (_, s) in enumerate(rows)})
    assert found["original_strict"] == pytest.approx(
        average_precision_score(*zip(*top, strict=True))
    )


def test_mean_average_precision_by_hand():
    labels = pairs([(f"a{n}", "k", label) for n, label in enumerate([1, None, 1, 0, 0, 0, 1])])
    scores = {f"a{n}": {"k": 0.9 - n / 10} for n in range(7)}
    assert mean_average_precision(labels, scores) == pytest.approx(
        {"original_strict": 5 / 6, "strict": 5 / 9, "original_relaxed": 1, "relaxed": 1}
    )


def test_a_missing_prediction_in_the_top_half_is_a_confident_error():
    labels = pairs([(f"a{n}", "k", 1) for n in range(4)])
    figures = mean_average_precision(labels, {"a0": {"k": 0.5}})
    assert (figures["original_strict"], figures["strict"]) == (0.5, 0.25)


@given(st.lists(st.tuples(st.sampled_from([0, 1, None]), st.integers(1, 9)), min_size=2))
def test_precision_is_bounded_and_depends_on_order_alone(rows):
    labels = pairs([(str(n), "k", label) for n, (label, _) in enumerate(rows)])
    first, second = (
        mean_average_precision(labels, {str(n): {"k": s / by} for n, (_, s) in enumerate(rows)})
        for by in (10, 77)
    )
    assert first == second
    assert 0 <= first["strict"] <= first["original_strict"] <= 1 + 1e-9
    assert first["strict"] <= first["relaxed"] + 1e-9


def test_grouping_by_hand():
    experts = {"a": "x", "b": "x", "c": "x", "d": "x", "e": "y", "f": "y"}
    labels = pairs(
        [*((arg, point, 1) for arg, point in experts.items()), ("g", "x", 1), ("g", "y", 1)]
    )
    found = [("a", "p", 0.9), ("a", "q", 0.6), ("b", "p", 0.9), ("c", "q", 0.9), ("d", "q", 0.9)]
    matches = pd.DataFrame([*found, ("g", "p", 0.9)], columns=["arg_id", "key_point_id", "score"])
    [scores] = grouping_scores(labels, matches).to_dict("records")
    assert (scores["f1"], scores["coverage"], scores["repeats"]) == pytest.approx((2 / 3, 0.5, 0.5))


@given(st.lists(st.sampled_from("xyz"), min_size=4))
def test_the_experts_own_grouping_is_perfect(experts):
    labels = pairs([(str(n), point, 1) for n, point in enumerate(experts)])
    [scores] = grouping_scores(labels, labels.assign(score=1)).to_dict("records")
    assert (scores["f1"], scores["coverage"], scores["repeats"]) == (1, 1, 0)


def test_relations_are_transitive():
    labelled = labelled_relations([[0], [1, 2], [3]], [[0, 1], [1, 2]])
    assert labelled == {(1, 0), (2, 0), (1, 2), (2, 1), (3, 0), (3, 1), (3, 2)}
    found = found_relations([None, 0, None, 1])
    assert relation_scores([found], [labelled]) == {"precision": 1, "recall": 3 / 7, "f1": 0.6}
