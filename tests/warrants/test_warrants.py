"""`kpa warrants`, and warrants in a summary."""

import json

import pandas as pd
import pytest
from conftest import EXAMPLES, read_csv, write_csv
from memory import assert_one_worker_a_slot

import kpa_spark
from kpa_spark.models.form import CLAIM as CLAIM_QUESTION
from kpa_spark.prepare.text.claims import held_claim
from kpa_spark.spark.worker import Worker
from kpa_spark.warrants.accuracy import as_scorer
from kpa_spark.warrants.principles import principles
from kpa_spark.warrants.score import load_scorer
from kpa_spark.warrants.scorer import open_scorer
from kpa_spark.warrants.statements import statements

CLAIM, REASON = "Zoos should close", "Animals suffer in cages."
WARRANTS = ["suffering is bad", "suffering is not bad", "=cages are cheap", '"Free" is best']


@pytest.mark.slow
def test_arct_s_layout_is_scored_and_bad_rows_are_set_aside(kpa, tmp_path):
    rows = [
        ["#id", "warrant0", "warrant1", "correctLabelW0orW1", "reason", "claim"],
        ["007", WARRANTS[0], WARRANTS[1], "0", REASON, CLAIM],
        ["b", WARRANTS[1], WARRANTS[0], "1", REASON, CLAIM],
        ["c", '"Never mind', WARRANTS[0], "", REASON, CLAIM],
        ["d", 'five foot 2"', " ", "0", REASON, CLAIM],
        ["e", WARRANTS[0], WARRANTS[1], "0", "", CLAIM],
        ["f", WARRANTS[0], WARRANTS[1], "2", REASON, CLAIM],
    ]
    (tmp_path / "dev.txt").write_text("\n".join(map("\t".join, rows)))

    status, printed, _ = kpa("warrants", tmp_path / "dev.txt", "--out", tmp_path / "o")

    assert status == 0
    assert "SECOVARC on cross-encoder/nli-deberta-v3-small; accuracy" in printed
    first, swapped, quoted = read_csv(tmp_path / "o" / "choices.csv")
    assert list(first) == ["id", "choice", "score0", "score1"]
    assert (first["id"], quoted["id"]) == ("007", "c")
    assert (first["score0"], first["score1"]) == (swapped["score1"], swapped["score0"])
    assert int(first["choice"]) == (float(first["score1"]) > float(first["score0"]))
    assert {first["choice"], swapped["choice"]} == {"0", "1"}
    rejects = read_csv(tmp_path / "o" / "rejects.csv")
    assert [(row["line"], row["reason"].split(";")[0]) for row in rejects] == [
        ("5", "empty warrant1"),
        ("6", "empty reason"),
        ("7", "unknown label"),
    ]
    counts = json.loads((tmp_path / "o" / "manifest.json").read_text())["counts"]
    assert counts == {
        "rows_read": 6,
        "rows_kept": 3,
        "rows_rejected": 3,
        "sentences_encoded": 5,
        "warrants_scored": 3,
        "choices": 3,
        "choices_labelled": 2,
        "choices_right": 2 * (first["choice"] == "0"),
    }


@pytest.mark.slow
def test_single_warrants_are_ranked_alike_in_any_order_and_partition(spark):
    rows = [(claim, REASON, warrant) for claim in (CLAIM, "Zoos help") for warrant in WARRANTS]
    rankings = [
        kpa_spark.score_warrants(
            spark.createDataFrame(ordered, "claim string, reason string, why string").repartition(
                n
            ),
            warrant_column="why",
        )
        .ranking.toPandas()
        .sort_values(["claim", "rank"], ignore_index=True)
        .drop(columns="line")
        for ordered, n in ((rows, 1), (rows[::-1], 5))
    ]
    pd.testing.assert_frame_equal(*rankings, atol=1e-4)
    ranking = rankings[0]
    assert list(ranking["rank"]) == [1, 2, 3, 4] * 2
    assert ranking.groupby("claim")["score"].is_monotonic_decreasing.all()
    scorer = as_scorer(load_scorer(Worker(), open_scorer("secovarc")))
    logits = scorer(*(list(ranking[name]) for name in ("claim", "reason", "warrant")))
    assert list(ranking["score"]) == pytest.approx(list(1 / (1 + 2.718282**-logits)), abs=1e-3)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "claim,warrant\na,b", "no reason column"),
        ("a.csv", "claim,reason,warrant0\na,b,c", "no warrant1 column"),
        ("a.jsonl", '{"claim": "a", "reason": "b"}', "no warrant0 column, nor a warrant column"),
        ("a.csv", "claim,reason,warrant\n,b,c", "empty claim"),
    ],
)
def test_a_missing_column_is_named(kpa, tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    status, _, err = kpa("warrants", tmp_path / name, "--out", tmp_path / "o")
    assert (status, message in err, name in err) == (2, True, True)
    assert not (tmp_path / "o").exists()


@pytest.mark.slow
@pytest.mark.usefixtures("frees_models")
def test_roberta_s_choice_follows_the_claim(spark):
    warrants = {
        "warrant0": "people buy less sugar when it costs more",
        "warrant1": "people buy just as much sugar when it costs more",
    }
    claims = ["The tax reduces sugar consumption", "The tax does not reduce sugar consumption"]
    reason = "The new tax raises the price of sugar"
    rows = pd.DataFrame({"claim": claims, "reason": reason, **warrants})
    result = kpa_spark.score_warrants(rows, model="roberta")
    assert [row.choice for row in result.choices.orderBy("line").collect()] == [0, 1]
    assert_one_worker_a_slot(spark)


def test_the_example_s_warrants_go_to_the_points_that_they_are_about(phones_run):
    points = json.loads((phones_run / "summary.json").read_text())
    offered = {row["warrant"] for row in read_csv(EXAMPLES / "warrants.csv")}
    assert {point["warrant"] for point in points} <= offered | {None}
    [safety] = [point for point in points if "emergency" in point["key_point"]]
    assert safety["warrant"] == "A child's safety in an emergency comes before order in class"
    assert safety["warrant_wording"] == "given"
    assert "SECOVARC" in safety["warrant_scorer"]
    assert "% on dev-full.txt" in safety["warrant_scorer"]


@pytest.mark.slow
@pytest.mark.usefixtures("frees_models")
def test_warrants_are_mined_and_restate_nothing_and_change_no_count(spark):
    topic, points = "Schools should ban smartphones", "key_point_id string, key_point string"
    texts = {
        "a": "Phones lead to bullying, and every child has the right to be safe from bullies.",
        "b": "Phones make it easy to cheat in exams.",
        "c": "Smartphones should be banned from schools.",
    }
    rows = [(key, text, topic, "pro") for key, text in texts.items()] + [("d", "Tea", "Drinks", "")]
    arguments = spark.createDataFrame(rows, "id string, text string, topic string, stance string")
    given = [("bully", "Phones enable bullying"), ("cheat", "Phones enable cheating")]
    restated = [("Cheating is enabled by phones",), (topic,), ("Rivers flow to the sea",)]
    options = {"key_points": spark.createDataFrame(given, points), "profile": "fast"}
    # In bf16, two runs' scores can differ in the fifth decimal.
    options["precision"] = "int8"
    offered = spark.createDataFrame(restated, "warrant string")

    result = kpa_spark.summarize(arguments, warrants=offered, mine_warrants=True, **options)

    summary = result.summary.toPandas()
    found = summary.dropna(subset="warrant")[
        ["key_point_id", "warrant", "warrant_arg_id", "warrant_wording"]
    ]
    assert found.to_numpy().tolist() == [
        ["bully", "Every child has the right to be safe from bullies", "a", "quoted"]
    ]
    assert any("2 key points get no warrant" in text for text in result.manifest["warnings"])
    without = kpa_spark.summarize(arguments, **options).summary.toPandas()
    others = [name for name in summary if not name.startswith("warrant")]
    pd.testing.assert_frame_equal(summary[others], without[others])
    assert without["warrant"].isna().all()


def test_warrants_for_no_topic_of_the_input_are_refused(kpa, phones, tmp_path):
    warrants = write_csv(tmp_path / "w.csv", [{"topic": "Zoos", "warrant": "Cages are cruel"}])
    status, _, err = kpa("summarize", phones, "--warrants", warrants, "--out", tmp_path / "o")
    assert (status, "warrants are for no topic in the input" in err) == (2, True)


@pytest.mark.parametrize(
    ("topic", "against"),
    [
        ("We should ban zoos.", "We should not ban zoos"),
        ("We shouldn't ban zoos", "We should ban zoos"),
        ("Zoos are not cruel", "Zoos are cruel"),
        ("Zoos cannot be saved", "Zoos can be saved"),
        ("Zoos can't be saved", "Zoos can be saved"),
        ("Zoos won't last", "Zoos will last"),
        ("Ban zoos", "Do not ban zoos"),
        ("TV brings harm that is lasting", "It is not true that TV brings harm that is lasting"),
        ("Should zoos close?", "Should zoos close? No"),
        ("Nuclear power", "We should oppose nuclear power"),
    ],
)
def test_the_claim_is_the_topic_as_the_side_holds_it(topic, against):
    [is_claim] = Worker().asker(CLAIM_QUESTION)([topic]) > 0
    assert held_claim(topic, "con", is_claim) == against
    assert held_claim(topic, "pro", is_claim) != against


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("We should ban zoos because animals deserve freedom.", ["Animals deserve freedom"]),
        ("it is wrong to cage a wild animal", ["It is wrong to cage a wild animal"]),
        ("Zoos should be banned.", []),
        ("They should be free, but this must wait.", []),
        ("Lions pace all day.", []),
    ],
)
def test_only_general_judgements_are_mined(sentence, expected):
    assert principles(sentence, "We should ban zoos") == expected


ZOOS = "We should ban zoos"


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("We should ban zoos because cages are cruel.", ["cages are cruel"]),
        ("I think that zoos protect rare species!", ["zoos protect rare species"]),
        (
            "Zoos are cruel because cages are small",
            ["Zoos are cruel because cages are small", "Zoos are cruel"],
        ),
        (
            "We should ban zoos because they are cruel",
            ["We should ban zoos because they are cruel"],
        ),
        ("They are cruel to animals", []),
        ("Zoos are harmful", []),
        (
            "We should ban zoos because of the risks of escapes",
            ["We should ban zoos because of the risks of escapes"],
        ),
        ("And this harms animals", []),
        ("Zoos should not be banned.", []),
        ("animals suffer " * 11, []),
    ],
)
def test_statements(sentence, expected):
    assert statements(sentence, ZOOS) == expected


def test_int8_is_refused_where_no_model_has_that_form(kpa, tmp_path):
    rows = write_csv(tmp_path / "a.csv", [{"claim": CLAIM, "reason": REASON, "warrant": "a"}])
    status, _, err = kpa("warrants", rows, "--precision", "int8", "--out", tmp_path / "o")
    assert (status, "int8 form. Pass another --precision" in err) == (2, True)
