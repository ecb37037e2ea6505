"""`--previous`, on the example's arguments about phones."""

import json
import shutil

import pandas as pd
import pytest
from conftest import TIPPED, contents, read_csv, write_csv

import kpa_spark

THEFT = [
    "Expensive phones get stolen at school.",
    "Phones are often stolen from school bags.",
    "Thieves steal phones from pupils at school.",
    "Phone theft is common in schools.",
]


@pytest.fixture(scope="module")
def grown(phones):
    """One argument is deleted, one changed, and four on a new point are added."""
    _, changed, *rest = read_csv(phones)
    new = [
        changed | {"arg_id": f"theft{at}", "argument": text, "stance": "1"}
        for at, text in enumerate(THEFT)
    ]
    return pd.DataFrame([changed | {"argument": "My aunt keeps bees."}, *rest, *new])


@pytest.fixture(scope="module")
def later(grown, phones_run):
    before = contents(phones_run)
    result = kpa_spark.summarize(grown, previous=phones_run)
    assert contents(phones_run) == before
    return result


def counted(result):
    return {row.key_point_id: row["count"] for row in result.summary.collect()}


@pytest.mark.slow
def test_counts_equal_a_fresh_run_s_for_a_fraction_of_the_work(grown, later):
    fresh = kpa_spark.match(grown, f"{later.path}/summary.xlsx")
    assert counted(later) == pytest.approx(counted(fresh), abs=TIPPED)
    ours, theirs = later.manifest["counts"], fresh.manifest["counts"]
    assert ours["sentences_encoded"] == 5
    assert ours["pairs_scored"] < theirs["pairs_scored"] / 4
    assert [ours[f"arguments_{kind}"] for kind in ("new", "changed", "deleted")] == [4, 1, 1]


@pytest.mark.slow
def test_points_keep_their_ids_and_a_new_one_is_found(later, phones_run):
    columns = ["key_point_id", "key_point", "source_arg_id"]
    old, now = (pd.read_csv(f"{run}/summary.csv")[columns] for run in (phones_run, later.path))
    assert len(old.merge(now)) == len(old) == len(now) - 1
    changes = pd.read_csv(f"{later.path}/changes.csv")
    [new] = changes[changes["change"] == "new"].to_dict("records")
    assert f"{new['key_point']}." in THEFT
    assert new["count"] >= len(THEFT)
    # A few more arguments lower the other shares, but by no more than chance could.
    others = changes[changes["change"] != "new"]
    assert (others["share"] < others["previous_share"]).any()
    assert set(others["change"]) == {"steady"}
    with open(f"{later.path}/report.html", encoding="utf-8") as page:
        assert "★ new" in page.read()


@pytest.mark.nightly
def test_the_same_input_costs_nothing_and_changes_nothing(kpa, phones, phones_run, tmp_path):
    rows = read_csv(phones)[::-1]
    path, out = write_csv(tmp_path / "in.csv", rows), tmp_path / "out"
    assert kpa("summarize", path, "--previous", phones_run, "--out", out)[0] == 0
    counts = json.loads((out / "manifest.json").read_text())["counts"]
    assert counts["sentences_encoded"] == 0
    assert counts["pairs_scored"] <= TIPPED
    assert sum(row["change"] != "steady" for row in read_csv(out / "changes.csv")) <= TIPPED


@pytest.mark.parametrize(
    ("previous", "out", "message"),
    [
        ("run", "run", "never altered"),
        ("run", "run/in", "never altered"),
        ("no", "o", "no finished"),
    ],
)
def test_a_bad_previous_folder_is_refused(
    kpa, phones, phones_run, tmp_path, previous, out, message
):
    before = contents(shutil.copytree(phones_run, tmp_path / "run"))
    flags = ["--previous", tmp_path / previous, "--out", tmp_path / out, "--overwrite"]
    status, _, err = kpa("summarize", phones, *flags)
    assert (status, message in err) == (2, True)
    assert contents(tmp_path / "run") == before
