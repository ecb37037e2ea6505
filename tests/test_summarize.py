"""The default run, through RoBERTa, on the example's arguments about phones."""

import json
import shutil

import pandas as pd
import pytest
from conftest import EXAMPLES, read_csv, write_csv

from kpa_spark.config import POLICIES
from kpa_spark.prepare.text.lexicon import PRONOUNS


@pytest.fixture(scope="module")
def summary(phones_run):
    return pd.read_csv(phones_run / "summary.csv")


@pytest.fixture(scope="module")
def matches(phones_run):
    return pd.read_parquet(phones_run / "matches")


def test_the_main_points_are_found(summary):
    pro, con = (
        " ".join(summary["key_point"][summary["stance"] == s]).lower() for s in ("pro", "con")
    )
    assert "distract" in pro
    assert "bull" in pro
    assert "cheat" in pro or "exam" in pro
    assert "learn" in con
    assert "emergency" in con or "safe" in con


def test_key_points_are_ranked_short_and_written_or_taken_from_their_source(summary, phones):
    texts = {row["arg_id"]: row["argument"].lower() for row in read_csv(phones)}
    assert list(summary)[:7] == [
        "topic",
        "stance",
        "rank",
        "key_point_id",
        "key_point",
        "count",
        "share",
    ]
    for _, points in summary.groupby("stance"):
        assert 3 <= len(points) <= 10
        assert list(points["rank"]) == list(range(1, len(points) + 1))
        assert points["count"].is_monotonic_decreasing
    for point in summary.itertuples():
        words = point.key_point.lower().split()
        assert len(words) <= 20
        assert words[0] not in PRONOUNS
        assert point.wording == "written" or point.key_point.lower() in texts[point.source_arg_id]
    assert "written" in set(summary["wording"])


def test_counts_shares_and_quotes_follow_from_the_matches(phones_run, phones, matches):
    arguments = pd.read_csv(phones).set_index("arg_id")
    sizes = arguments["stance"].map({1: "pro", -1: "con"}).value_counts()
    assert not matches.duplicated(["arg_id", "key_point_id"]).any()
    assert matches["score"].between(POLICIES["normal"], 1).all()
    for match in matches.itertuples():
        assert arguments["argument"][match.arg_id][match.start : match.end] == match.sentence
    for point in json.loads((phones_run / "summary.json").read_text()):
        own = matches[matches["key_point_id"] == point["key_point_id"]]
        assert point["count"] == len(own)
        assert point["share"] == pytest.approx(len(own) / sizes[point["stance"]], abs=1e-6)
        assert point["share_low"] < point["share"] < point["share_high"]
        assert 1 <= len(point["quotes"]) <= 3
        assert {quote["arg_id"] for quote in point["quotes"]} <= set(own["arg_id"])


def test_every_argument_is_matched_or_listed_as_unmatched(phones_run, phones, matches):
    unmatched = [row["arg_id"] for row in read_csv(phones_run / "unmatched.csv")]
    everyone = sorted(row["arg_id"] for row in read_csv(phones))
    assert sorted([*set(matches["arg_id"]), *unmatched]) == everyone
    coverage = pd.read_csv(phones_run / "coverage.csv")
    assert coverage["matched"].sum() == matches["arg_id"].nunique()


def test_the_manifest_describes_the_run(phones_run):
    manifest = json.loads((phones_run / "manifest.json").read_text())
    counts = manifest["counts"]
    assert (manifest["format_version"], manifest["reused_stages"]) == (1, [])
    assert (counts["rows_read"], counts["rows_kept"], counts["rows_rejected"]) == (66, 66, 0)
    assert 0 < counts["pairs_scored"] <= counts["pairs_after_pruning"] < counts["pairs_possible"]
    assert manifest["models"]["cross-encoder"]["base"] == "cross-encoder/nli-MiniLM2-L6-H768"
    assert {path.name for path in phones_run.iterdir()} == {*manifest["outputs"], "manifest.json"}


def test_track_2_files_are_in_the_shared_task_s_format(phones_run, summary):
    points = pd.read_csv(phones_run / "key_points.csv")
    assert list(points) == ["key_point_id", "key_point", "topic", "stance"]
    assert set(points["stance"]) == {1, -1}
    predictions = json.loads((phones_run / "predictions.json").read_text())
    assert {key for scores in predictions.values() for key in scores} == set(
        summary["key_point_id"]
    )


@pytest.mark.slow
def test_an_edited_summary_works_as_key_points(kpa, phones, phones_run, tmp_path):
    edited = shutil.copytree(phones_run, tmp_path / "first") / "summary.csv"
    first, *rest = read_csv(edited)
    added = dict.fromkeys(first, "") | {"stance": "pro", "key_point": "=Phones get stolen"}
    write_csv(edited, [first | {"key_point": "Phones are a distraction"}, *rest[:-1], added])

    status, _, _ = kpa(
        "summarize", phones, "--key-points", edited, "--out", tmp_path / "o", "--profile", "fast"
    )

    assert status == 0
    points = {row["key_point"]: row for row in read_csv(tmp_path / "o" / "summary.csv")}
    assert len(points) == len(rest) + 1
    assert points["Phones are a distraction"]["key_point_id"] == first["key_point_id"]
    assert int(points["'=Phones get stolen"]["count"]) >= 1


@pytest.mark.slow
def test_copies_are_scored_once_in_any_chunk_and_counted_each_time(kpa, phones, tmp_path):
    pro = [row for row in read_csv(phones) if row["stance"] == "1"]
    rows = [row for row in pro if row["argument"].startswith(("Phones make", "Smartphones"))]
    copies = [row | {"arg_id": f"{row['arg_id']}-{n}"} for row in rows for n in range(3)]
    out, points = tmp_path / "out", EXAMPLES / "key_points.csv"
    flags = ["--pruning", "none", "--chunk-pairs", 8]

    status, _, err = kpa(
        "match",
        write_csv(tmp_path / "in.csv", copies),
        "--key-points",
        points,
        "--out",
        out,
        *flags,
    )

    assert status == 0
    assert "chunk 2 of" in err
    counts = json.loads((out / "manifest.json").read_text())["counts"]
    assert counts["pairs_scored"] == counts["pairs_possible"] == 3 * len(rows)
    predictions = json.loads((out / "predictions.json").read_text())
    assert [len(scores) for scores in predictions.values()] == [3] * len(copies)
    summary = pd.read_csv(out / "summary.csv")
    assert set(summary["key_point_id"]) == {"kp_phone_1", "kp_phone_2", "kp_phone_3"}
    assert summary["count"].min() >= 3
    assert list(summary["count"]) == list(3 * summary["distinct_count"])
