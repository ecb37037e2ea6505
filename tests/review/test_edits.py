"""Edits and codes from files, on a finished run and within a later one."""

import numpy as np
import pandas as pd
import pytest
from conftest import STORED, contents, read_csv, write_csv
from openpyxl import load_workbook

from kpa_spark.inputs.decisions import Edit
from kpa_spark.matching.adapter import Lessons, adapted
from kpa_spark.schema import KeyPoint
from kpa_spark.summary.audit import Stratum, agreement, corrected
from kpa_spark.summary.edits import Plan

ADDED = "Phones get stolen or broken at school"


def makers(run):
    return pd.read_parquet(run / "matches").groupby("key_point_id")["arg_id"].agg(set).to_dict()


def edits(path, *rows):
    return write_csv(path, [Edit(*row)._asdict() for row in rows])


@pytest.fixture
def five(phones_run):
    """The ids of the first key points of one side."""
    return [row["key_point_id"] for row in read_csv(phones_run / "summary.csv")[:5]]


def test_edits_keep_or_unite_matches_and_leave_the_run_alone(kpa, earlier, five, tmp_path):
    (a, b, c, d, e), before, out = five, makers(earlier), tmp_path / "out"
    wrong, missed = min(before[e]), min(before[d] - before[e])
    file = edits(
        tmp_path / "edits.csv",
        ("rename", a, "=Phones distract"),
        ("merge", c, b),
        ("drop", d),
        ("theme", b, "Harm"),
        ("reject", e, wrong),
        ("accept", e, missed),
        ("rename", d, "Too late"),
    )

    status, _, err = kpa("review", earlier, "--apply", file, "--out", out)

    assert (status, "edits.csv, line 8: rename no longer applies" in err) == (0, True)
    expected = before | {b: before[b] | before[c], e: before[e] - {wrong} | {missed}}
    assert makers(out) == {point: own for point, own in expected.items() if point not in (c, d)}
    summary = pd.read_csv(out / "summary.csv").set_index("key_point_id")
    assert (summary["key_point"][a], summary["theme"][b]) == ("'=Phones distract", "Harm")
    assert dict(summary["count"]) == {point: len(own) for point, own in makers(out).items()}
    assert dict(pd.read_csv(out / "coded.csv")[summary.index].sum()) == dict(summary["count"])


@pytest.mark.parametrize("row", [("join", "k", "j"), ("rename", "k", ""), ("drop", "")])
def test_a_bad_edit_names_its_line(kpa, earlier, tmp_path, row):
    file = edits(tmp_path / "e.csv", row)
    status, _, err = kpa("review", earlier, "--apply", file, "--out", tmp_path / "out")
    assert (status, "e.csv, line 2" in err, (tmp_path / "out").exists()) == (2, True, False)


def test_a_rejection_before_a_merge_is_for_that_part_alone():
    def verdicts(*rows):
        points = [KeyPoint("t", "", name, name) for name in "ab"]
        plan = Plan(points, [("t", "")], {"1": ("t", "")}, [Edit(*row) for row in rows])
        return [key[2] for key, _ in plan.verdicts]

    assert verdicts(("reject", "a", "1"), ("merge", "a", "b")) == ["a"]
    assert verdicts(("merge", "a", "b"), ("reject", "b", "1")) == ["a", "b"]


def test_a_run_of_the_first_release_can_be_edited(kpa, tmp_path):
    old, before = STORED / "run-1", contents(STORED / "run-1")
    point = pd.read_parquet(old / "matches")["key_point_id"][0]
    file = edits(tmp_path / "e.csv", ("rename", point, "In new words"))
    assert kpa("review", old, "--apply", file, "--out", tmp_path / "out")[0] == 0
    assert (makers(tmp_path / "out"), contents(old)) == (makers(old), before)
    assert "In new words" in (tmp_path / "out/report.html").read_text()


@pytest.mark.slow
def test_a_later_run_keeps_the_edits_and_the_codes(kpa, phones, earlier, five, tmp_path):
    (a, b, c, d, _), first, later = five, tmp_path / "first", tmp_path / "later"
    side = read_csv(earlier / "summary.csv")[0]
    added = ("add", "theft", ADDED, side["topic"], side["stance"])
    file = edits(
        tmp_path / "e.csv", ("rename", a, "Something else"), ("merge", c, b), ("drop", d), added
    )
    assert kpa("review", earlier, "--apply", file, "--out", first)[0] == 0
    before = makers(earlier)
    assert (makers(first)[a], makers(first)[b]) == (before[a], before[b] | before[c])

    status, _, err = kpa("summarize", phones, "--previous", first, "--review", file, "--out", later)

    assert (status, "no longer" in err) == (0, False)
    columns = ["key_point_id", "key_point", "theme"]
    ours, theirs = (pd.read_csv(run / "summary.csv")[columns] for run in (later, first))
    assert len(ours.merge(theirs)) == len(ours) == len(theirs)
    assert (makers(later)[a], makers(later)[b]) == (makers(first)[a], makers(first)[b])

    coded = {min(before[a]): b, max(before[a]): "none"}
    rows = [{"arg_id": own, "key_point_ids": ids} for own, ids in coded.items()]
    codes, out = write_csv(tmp_path / "codes.csv", rows), tmp_path / "taught"
    flags = ["--key-points", earlier / "codebook.csv", "--codes", codes, "--profile", "fast"]
    assert kpa("match", phones, *flags, "--out", out)[0] == 0
    found = pd.read_parquet(out / "matches").query("arg_id in @coded")
    assert found[["arg_id", "key_point_id"]].to_numpy().tolist() == [[min(before[a]), b]]
    assert kpa("audit", out, "--codes", codes, "--out", tmp_path / "no")[0] == 2
    assert kpa("audit", out, "--size", 99, "--out", tmp_path / "sample")[0] == 0
    assert coded.keys().isdisjoint(row["arg_id"] for row in read_csv(tmp_path / "sample/audit.csv"))


def test_a_coded_sample_corrects_the_counts(kpa, earlier, five, tmp_path):
    status, said, _ = kpa("audit", earlier, "--size", 20, "--out", tmp_path / "sample")
    rows = read_csv(tmp_path / "sample/audit.csv")
    assert (status, "Coding 20 of 33 should fix a count of" in said) == (0, True)
    assert list(rows[0]) == ["arg_id", "topic", "stance", "text", "key_point_ids"]
    # This person finds the first key point in every argument for it, and has not read the others.
    coded = [row | {"key_point_ids": five[0] * (row["stance"] == "pro")} for row in rows]
    file, out = write_csv(tmp_path / "codes.csv", coded), tmp_path / "out"

    status, _, err = kpa("audit", earlier, "--codes", file, "--out", out)

    assert (status, "20 rows that are not coded" in err) == (0, True)
    top, *others = pd.read_csv(out / "audited.csv").itertuples()
    assert (top.key_point_id, top.count, top.precision) == (five[0], len(makers(out)[five[0]]), 1)
    assert top.count < 20 < top.low <= top.audited_count <= top.high == 33
    assert {(row.stance, row.low, "too small" in row.note) for row in others} == {("pro", 0, True)}
    assert all(tag in (out / "report.html").read_text() for tag in ("✓ checked<", ">unchecked<"))
    assert load_workbook(out / "summary.xlsx").sheetnames[:2] == ["Audited", "Key points"]


@pytest.mark.parametrize(
    ("rate", "size", "spread"), [(0.3, 100, 0), (0.01, 100, 0), (0.2, 15, 0), (0.2, 100, 0.7)]
)
def test_intervals_hold_the_true_count(rate, size, spread):
    rng = np.random.default_rng(0)
    makes, weights = rng.random(1000) < rate, rng.lognormal(0, spread, 1000)
    strata = (rng.random(1000) < np.where(makes, 0.65, rate / 2)) * rng.integers(1, 3, 1000)

    def holds(coded):
        parts = [(weights[strata == at], coded & (strata == at)) for at in range(3)]
        _, low, high = corrected(
            [Stratum(w.sum(), w @ w, weights[own], makes[own]) for w, own in parts]
        )
        return low <= weights @ makes <= high

    assert sum(holds(rng.permutation(1000) < size) for _ in range(200)) >= 184


def test_agreement_is_that_of_scikit_learn():
    from sklearn.metrics import cohen_kappa_score, precision_score, recall_score

    rng = np.random.default_rng(0)
    matched, makes, weights = rng.random(50) < 0.4, rng.random(50) < 0.3, rng.random(50)
    scores = (precision_score, recall_score, cohen_kappa_score)
    expected = [own(makes, matched, sample_weight=weights) for own in scores]
    assert list(agreement(matched, makes, weights).values()) == pytest.approx(expected)


def test_an_adapter_learns_what_the_matcher_misses():
    rng = np.random.default_rng(0)
    kinds = rng.integers(0, 4, 400)
    vectors = np.eye(4, 20)[kinds] + rng.normal(0, 0.1, (400, 20))
    # The coders also count the second kind of sentence for the key point.
    logits, labels = np.where(kinds == 0, 2.0, -2.0)[:, None], (kinds < 2)[:, None]
    adapter = adapted(Lessons(logits[:100], vectors[:100], np.arange(100), 1.0 * labels[:100]))
    assert ((adapter.logits(logits, vectors) > -0.2) == labels)[100:].mean() > 0.9
