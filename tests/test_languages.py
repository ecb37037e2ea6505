"""Runs with --multilingual, and the text handling under them."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from conftest import EXAMPLES, read_csv

import kpa_spark
from kpa_spark.cli import main
from kpa_spark.config import Settings, load_settings
from kpa_spark.errors import InputError
from kpa_spark.matching.local import GroupMatcher
from kpa_spark.matching.matcher import choose_matcher, open_matcher
from kpa_spark.prepare.answers import only_english, read_answers
from kpa_spark.prepare.text.language import languages_of
from kpa_spark.prepare.text.splitting import split_any
from kpa_spark.prepare.text.wording import plain_stretches, trimmed
from kpa_spark.selection.clusters import Sample
from kpa_spark.selection.naming import Namer
from kpa_spark.spark.worker import Worker


@pytest.mark.parametrize(
    "sentences",
    [
        ["Die Busse fahren z.B. am 3. Mai nicht.", "Ich finde, das ist schlecht, oder nicht?"],
        ["公交车太少了。", "票价也太贵\uff01", "好"],
        ["バスが少なすぎます。", "家賃も高いです。"],
        ["बसें बहुत कम हैं।", "किराया महंगा है।"],
        ["لماذا الحافلات قليلة؟", "نريد حدائق أكثر"],
    ],
)
def test_sentences_end_where_their_script_says(sentences):
    text = "<p>" + " ".join(sentences) + "</p>"
    found = split_any(text)
    assert [own.sentence for own in found] == sentences
    assert [text[own.start : own.end] for own in found] == sentences


def test_limits_are_in_characters_where_there_are_no_spaces():
    clause = "城市里的绿地实在是太少了"
    pieces = [own.sentence for own in split_any("\uff0c".join([clause] * 40))]
    assert "".join(pieces).count(clause) == 40
    assert 40 < max(map(len, pieces)) < 135
    [offers] = plain_stretches(["\uff0c".join([clause] * 5)])
    assert sorted(text.count(clause) for text in offers) == [1, 2, 3]


def test_a_wording_keeps_its_last_vowel_mark():
    assert trimmed("किराया महंगा है।") == "किराया महंगा है"


def test_a_short_text_takes_the_language_of_those_around_it():
    texts = ["keine", "Die Busse fahren viel zu selten", "Die Mieten sind hier zu hoch", "太贵了"]
    assert languages_of(texts) == ["de", "de", "de", "zh"]


def test_the_form_model_is_shown_only_english():
    shown = []

    def ask(texts):
        shown.extend(texts)
        return np.ones(len(texts))

    texts = [
        "no comment",
        "zu teuer",
        "太贵了",
        "Je ne sais pas quoi dire",
        "I have nothing for you",
    ]
    answers = read_answers(texts, [None] * 5, Settings(multilingual=True), ask)
    assert [answer.non_answer for answer in answers] == [True, False, False, False, True]
    assert list(only_english(ask)(texts[1:])) == [0, 0, 0, 1]
    assert set(shown) == {texts[0], texts[4]}


@pytest.mark.usefixtures("frees_models")
def test_a_point_is_quoted_in_the_main_language_and_no_english_model_reads_it():
    texts = [
        "Die Mieten sind viel zu hoch.",
        "The rents are far too high.",
        "Wohnen ist hier zu teuer, das muss sich ändern.",
        "公交车班次太少了。",
    ]
    matcher = GroupMatcher.load(Worker(), "", False, open_matcher("multilingual"))
    sample = Sample(texts, matcher.vectors(texts), np.ones(4), np.arange(4)).with_languages()

    class Refusing:
        def score(self, texts, _):
            assert not texts
            return []

    namer = Namer(Refusing(), 0.1, write=lambda _: pytest.fail("the writer was asked"))
    rent, bus = namer.names([np.arange(3), np.array([3])], sample, matcher)
    assert rent.wording in (texts[0][:-1], texts[2][:-1])
    assert bus.wording == texts[3][:-1]


def test_an_english_matcher_is_refused():
    with pytest.raises(InputError, match="reads only English"):
        choose_matcher(load_settings(None, {"multilingual": True, "matcher": "roberta"}))


@pytest.fixture(scope="module")
def mixed(spark, tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "mixed"
    flags = ["--multilingual", "--wording", "quoted", "--out", str(out)]
    assert main(["summarize", str(EXAMPLES / "languages.csv"), *flags]) == 0
    return out


@pytest.mark.slow
def test_one_key_point_counts_four_languages(mixed):
    manifest = json.loads((mixed / "manifest.json").read_text())
    assert manifest["counts"]["rows_rejected"] == 0
    assert {"cross-encoder", "stance", "non-answers", "form"} == set(manifest["skipped_steps"])
    assert "cross-encoder" not in manifest["models"]
    summary, matches = read_csv(mixed / "summary.csv"), pd.read_parquet(mixed / "matches")
    assert all(point["key_point"].isascii() for point in summary)
    [bus] = [point for point in summary if "bus" in point["key_point"].lower()]
    said = matches["sentence"][matches["key_point_id"] == bus["key_point_id"]]
    assert set(languages_of(list(said))) == {"en", "de", "zh", "ar"}


@pytest.mark.slow
def test_the_report_marks_each_quote_s_language(mixed):
    page = (mixed / "report.html").read_text()
    marked = {
        text: name for name, text in re.findall(r'lang="(\w+)" dir="auto"><mark>(.*?)<', page)
    }
    assert marked["الإيجارات مرتفعة جدا."] == "ar"
    assert (marked["房租太高了。"], marked["Die Mieten sind zu hoch."]) == ("zh", "de")


@pytest.mark.slow
@pytest.mark.usefixtures("frees_models")
def test_english_key_points_count_other_answers_and_no_side_is_guessed_for_them(spark):
    topic = "We should ban zoos"
    texts = [
        "Die Tiere leiden in den engen Käfigen.",
        "动物园可以保护濒危物种。",
        "Cages are cruel.",
    ]
    rows = pd.DataFrame({"id": ["de", "zh", "en"], "text": texts, "topic": topic})
    points = {"cage": "Animals suffer in cages", "rare": "Zoos protect endangered species"}
    given = pd.DataFrame(points.items(), columns=["key_point_id", "key_point"])
    result = kpa_spark.match(rows, given, multilingual=True)
    found = {(row.arg_id, row.key_point_id, row.stance) for row in result.matches.collect()}
    assert found == {("de", "cage", ""), ("zh", "rare", ""), ("en", "cage", "")}
    assert "stance" in result.manifest["skipped_steps"]
