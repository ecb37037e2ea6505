"""Non-answers, negation and reported views. The texts are model-written, and none is trained on."""

from pathlib import Path

import pandas as pd
import pytest
from conftest import counting_actions, read_csv

import kpa_spark
from kpa_spark.cli import main
from kpa_spark.config import Settings
from kpa_spark.matching.matcher import open_matcher
from kpa_spark.models.form import CLAIM, NON_ANSWER
from kpa_spark.models.roles import NO_POINT, OPPOSING, POINT
from kpa_spark.prepare.answers import read_answers
from kpa_spark.prepare.text.wording import stretches
from kpa_spark.spark.worker import Worker

FULL = Worker("cpu", "full")
QUESTION = "What do you think of the town centre?"
PROBLEM = [
    "Parking is a problem.",
    "Parking is a real problem here.",
    "Parking is a nightmare.",
    "Parking is a big issue in town.",
    "The parking is terrible.",
]
NO_PROBLEM = [
    "Parking is not a problem.",
    "Parking isn't an issue.",
    "Parking is no problem at all.",
]
SHOPS = ["Too many shops are empty.", "Lots of the shops have closed.", "So many empty shops."]
BLANKS = ["n/a", "--", "No comment.", "see attached", "[deleted]", "Did not answer"]


@pytest.fixture(scope="module")
def counted(spark, tmp_path_factory):
    """A run on a CSV file, and its Spark actions."""
    folder, texts = tmp_path_factory.mktemp("real"), [*PROBLEM, *NO_PROBLEM, *SHOPS, "Toilets"]
    pd.DataFrame({"text": texts + BLANKS, "wave": 1}).to_csv(folder / "in.csv", index=False)
    flags = ["--topic", QUESTION, "--compare-by", "wave", "--out", str(folder / "out")]
    with counting_actions(spark) as actions:
        assert main(["summarize", str(folder / "in.csv"), *flags]) == 0
    return kpa_spark.load(folder / "out"), actions


@pytest.fixture
def result(counted):
    return counted[0]


@pytest.mark.slow
def test_a_csv_file_takes_at_most_25_spark_actions(counted):
    assert 15 < len(counted[1]) <= 25


@pytest.mark.slow
def test_non_answers_are_kept_marked_and_left_out_of_the_shares(result):
    marked = {row.text for row in result.arguments.collect() if row.non_answer}
    assert marked == set(BLANKS)
    [group] = read_csv(Path(result.path, "coverage.csv"))
    assert (group["arguments"], group["non_answers"]) == ("18", "6")
    assert float(group["coverage"]) == pytest.approx(int(group["matched"]) / 12, abs=1e-6)
    assert result.manifest["counts"]["rows_kept"] == 18
    assert any("6 of 18" in warning for warning in result.manifest["warnings"])
    for name in ("summary", "comparison"):
        table = pd.read_csv(f"{result.path}/{name}.csv")
        assert list(table["share"]) == pytest.approx(list(table["count"] / 12), abs=1e-6)
    assert "12 answers (and 6 non-answers)" in Path(result.path, "report.html").read_text()


@pytest.mark.slow
def test_opposite_views_are_never_one_key_point(result):
    found = result.matches.toPandas().groupby("key_point_id")["sentence"].agg(set)
    assert any(len(own & set(PROBLEM)) >= 4 for own in found)
    assert not any(own & set(PROBLEM) and own & set(NO_PROBLEM) for own in found)


@pytest.mark.parametrize(
    ("sentence", "role"),
    [
        ("Same-sex couples deserve equal rights", POINT),
        ("IT jobs pay well", POINT),
        ("Good day care is too expensive.", POINT),
        (">50% of us cannot afford rent.", POINT),
        ("Parking", POINT),
        ("Dear Councillor Rossi,", NO_POINT),
        ("Best wishes, Bo", NO_POINT),
        ("> Cars are fine", OPPOSING),
        ("Some people claim that cars are fine.", OPPOSING),
    ],
)
def test_roles(sentence, role):
    matcher = open_matcher("encoder")
    vectors = FULL.encoder(matcher.encoder).embed_within("What should change?", [sentence])
    assert list(matcher.roles.of(vectors)) == [role]
    assert role != POINT or stretches(sentence)


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (
            ["N/A.", "...", "<p>none</p>", "Nothing further to add", "Please see the attachment"],
            True,
        ),
        (["Lifts", "No benches", "10/10", "👍", "Nobody called back", "房租太高了"], False),
    ],
)
def test_non_answers(texts, expected):
    answers = read_answers(texts, [None] * len(texts), Settings(), FULL.asker(NON_ANSWER))
    assert [answer.non_answer for answer in answers] == [expected] * len(texts)
    assert not (expected and any(answer.sentences for answer in answers))


@pytest.mark.parametrize(
    ("topics", "expected"),
    [
        (
            ["Vaccines cause autism", "Tax the rich", "Social media brings more harm than good"],
            True,
        ),
        (["Comments on the May budget", "Should we close the pool?", "Public libraries"], False),
    ],
)
def test_claims(topics, expected):
    assert list(FULL.asker(CLAIM)(topics) > 0) == [expected] * len(topics)
