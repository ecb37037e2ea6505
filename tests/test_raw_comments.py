"""A survey as it really comes, through the Python functions. The comments are model-written."""

import random
from pathlib import Path

import pandas as pd
import pytest
from conftest import counting_actions, read_csv

import kpa_spark

pytestmark = pytest.mark.slow
TRAFFIC = [
    "Traffic is terrible.",
    "FIX THE TRAFFIC CONGESTION",
    "The traffic jams get worse every year.",
    "<p>Too much <b>traffic</b> at rush hour</p>",
    "Do something about traffic.",
    "Congestion on the roads is awful.",
]
TAXES = [
    "Property taxes are too high.",
    "LOWER THE PROPERTY TAXES",
    "We cannot afford our property tax bill.",
    "Dear Mayor,\nProperty tax keeps rising.\nSincerely,\nA. Resident",
    "Cut property taxes.",
]
PARKS = [
    "We need more parks.",
    "Build more parks and playgrounds.",
    "More green parks for children.",
]
BOTH = (
    "(1) Traffic is a nightmare. Traffic jams are everywhere. (2) Property taxes are far too high."
)
LETTER = (
    "Keep the Oak Street swimming pool open all winter so that our club can go on training there"
)
OTHERS = ["", "Die Mieten in unserer Stadt sind viel zu hoch", "N/A", "My cat is called Biscuit."]


def varied(text, rng):
    words = text.split()
    at = rng.randrange(len(words))
    words[at] = rng.choice([words[at].upper(), words[at][::-1], f"really {words[at]}", ""])
    return " ".join(words) + rng.choice(["", "!", ". Thanks", f" #{rng.randrange(999)}"])


@pytest.fixture(scope="module")
def survey(spark):
    rng = random.Random(0)
    rows = [(text, "2020") for text in [*TRAFFIC, BOTH, *PARKS, *OTHERS]]
    rows += [(text, "2021") for text in TAXES]
    rows += [(varied(LETTER, rng), "2021") for _ in range(200)]
    return spark.createDataFrame([(n, *row) for n, row in enumerate(rows)], ["id", "text", "year"])


@pytest.fixture(scope="module")
def result(survey):
    return kpa_spark.summarize(survey, profile="fast", compare_by="year")


def test_a_messy_csv_file_takes_at_most_25_spark_actions(spark, kpa, survey, tmp_path):
    """It has rejects, a chain of near-copies and no topic, each of which adds to a clean file's."""
    survey.toPandas()[:30].to_csv(tmp_path / "in.csv", index=False)
    with counting_actions(spark) as actions:
        assert kpa("summarize", tmp_path / "in.csv", "--out", tmp_path / "out")[0] == 0
    assert 15 < len(actions) <= 25


def about(summary, word):
    return summary[summary["key_point"].str.contains(word, case=False)]


def test_comments_without_a_topic_are_summarised_without_sides(result):
    summary = result.summary.toPandas()
    assert set(summary["topic"]) == set(summary["stance"]) == {""}
    assert [len(about(summary, word)) for word in ("traffic", "tax", "park")] == [1, 1, 1]
    assert not summary["key_point"].str.isupper().any()
    assert result.manifest["counts"]["pairs_scored"] == 0


def test_a_comment_counts_once_for_each_point_that_it_makes(result):
    summary, matches = result.summary.toPandas(), result.matches.toPandas()
    own = matches[matches["arg_id"] == str(len(TRAFFIC))]
    assert sorted(own["key_point_id"]) == sorted(about(summary, "traffic|tax")["key_point_id"])


def test_a_campaign_is_flagged_and_picks_no_key_point(result):
    [campaign] = read_csv(Path(result.path, "campaigns.csv"))
    assert int(campaign["count"]) == 200
    assert about(result.summary.toPandas(), "pool").empty
    assert any("200 copies" in warning for warning in result.manifest["warnings"])


def test_nothing_is_dropped_in_silence(result, survey):
    counts = result.manifest["counts"]
    assert (counts["rows_read"], counts["rows_rejected"]) == (survey.count(), 2)
    assert counts["rows_kept"] == result.arguments.count() == survey.count() - 2
    rejects = sorted((row.line, row.reason[:16]) for row in result.rejects.collect())
    assert rejects == [(11, "empty text"), (12, "not English (de)")]
    assert result.manifest["other_languages"] == {"de": 1}
    assert set(OTHERS[2:]) <= {row.text for row in result.unmatched.collect()}


def test_subsets_add_up(result):
    table = pd.read_csv(Path(result.path, "comparison.csv"))
    summary = result.summary.toPandas().set_index("key_point_id")
    assert table.groupby("key_point_id")["count"].sum().to_dict() == summary["count"].to_dict()
    assert dict(about(table, "tax")[["subset", "count"]].to_numpy()) == {2020: 1, 2021: len(TAXES)}


def test_seeds_are_kept_and_the_missing_points_found(spark, survey):
    before = spark.conf.getAll
    seeds = [
        ("pool", "Keep the swimming pool open"),
        ("tax", "Property taxes are high"),
        ("x", "Ban drones"),
    ]
    result = kpa_spark.summarize(
        survey,
        seed_key_points=spark.createDataFrame(seeds, ["key_point_id", "key_point"]),
        profile="fast",
        rank_by="distinct",
    )
    summary = result.summary.toPandas().set_index("key_point_id")
    assert list(about(summary, "tax").index) == ["tax"]
    assert about(summary, "traffic")["rank"].item() == 1
    assert list(summary.loc["pool", ["count", "distinct_count"]]) == [200, 1]
    assert summary["count"]["x"] == 0
    assert spark.conf.getAll == before


def test_a_missing_stance_is_inferred_for_claims_only(spark, phones):
    truth = {row["arg_id"]: {"1": "pro", "-1": "con"}[row["stance"]] for row in read_csv(phones)}
    rows = [(row["arg_id"], row["argument"], row["topic"], None) for row in read_csv(phones)]
    rows += [("given", "Phones distract pupils.", rows[0][2], "con")]
    rows += [("asked", "Phones distract pupils.", "What should schools change?", None)]
    table = spark.createDataFrame(rows, ["id", "text", "topic", "stance"])
    points = spark.createDataFrame([("Phones distract from learning",)], ["key_point"])

    result = kpa_spark.match(table, points, profile="fast", pruning="overlap")

    found = {row.arg_id: (row.stance, row.stance_inferred) for row in result.arguments.collect()}
    assert (found.pop("given"), found.pop("asked")) == (("con", False), ("", False))
    assert sum(found[arg_id] == (stance, True) for arg_id, stance in truth.items()) >= 0.7 * len(
        truth
    )
    marked = {row.stance: row.stance_inferred for row in result.summary.collect()}
    assert marked == {"pro": True, "con": True, "": False}
    counts = result.manifest["counts"]
    assert 0 < counts["pairs_after_pruning"] < counts["pairs_possible"]


def test_input_in_which_nothing_can_be_a_key_point_gives_an_empty_summary(spark):
    result = kpa_spark.summarize(spark.createDataFrame([("It is.",), ("N/A",)], ["text"]))
    assert result.summary.count() == 0
    assert result.unmatched.count() == 2
