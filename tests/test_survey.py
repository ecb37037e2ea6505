"""The example survey as a second wave, from its export to all that its analyst delivers."""

import csv
import json
import re

import openpyxl
import pandas as pd
import pytest
from browsing import opened
from conftest import EXAMPLES, read_csv
from statsmodels.stats.proportion import proportion_confint
from statsmodels.stats.weightstats import DescrStatsW

import kpa_spark
from kpa_spark.cli import main
from kpa_spark.config import Input
from kpa_spark.errors import InputError
from kpa_spark.inputs.key_points import read_key_points

pytestmark = pytest.mark.slow
QUESTIONS = ["Q1", "Q2", "Q3"]
FLAGS = [part for name in QUESTIONS for part in ("--text-column", name)]
FLAGS += ["--weight-column", "Weight", "--id-column", "ResponseId", "--wording", "quoted"]
LETTER = "Save the old lido from demolition, as the petition at the town hall demands"
PHONE = {"width": 375, "height": 700}


def cells(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def summarize(rows, out, *flags):
    with open(path := out.with_suffix(".csv"), "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    assert main(["summarize", str(path), "--out", str(out), *FLAGS, *map(str, flags)]) == 0
    return out


@pytest.fixture(scope="module")
def first(spark, tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("survey"), cells(EXAMPLES / "town_survey.csv")
    compared = ["--compare-by", "Age", "--compare-by", "District"]
    return summarize(rows, folder / "first", "--profile", "fast", *compared)


@pytest.fixture(scope="module")
def second(first):
    """With a campaign, a bad weight, a reworded point, far more on potholes, and a budget."""
    rows = cells(EXAMPLES / "town_survey.csv")
    for row in rows[3:60]:
        row[5] += ". Fix the potholes."
    rows += [[f"L{n}", "-5", "65+", "North", "1", "", "", LETTER] for n in range(12)]
    rows.append(["X", "007", "65+", "North", "-1", "More buses", "=1+1", "Parks"])
    book = pd.read_csv(first / "codebook.csv")
    book.loc[book["key_point"].str.contains("friendly"), "key_point"] = "Neighbours are kind"
    book.to_csv(first.parent / "book.csv", index=False)
    flags = ["--previous", first, "--key-points", first.parent / "book.csv", "--budget", 8]
    return summarize(rows, first.parent / "second", *flags, "--compare-by", "District")


def test_each_question_is_a_topic_and_a_blank_is_a_non_answer(first):
    header, asked, _, *rows = cells(first.with_suffix(".csv"))
    found = {row["topic"]: row for row in read_csv(first / "coverage.csv")}
    assert set(found) == set(asked[5:])
    for at in map(header.index, QUESTIONS):
        blank = sum(row[at] in ("", "n/a", "Not sure", "no comment") for row in rows)
        assert (found[asked[at]]["arguments"], found[asked[at]]["non_answers"]) == (
            "120",
            str(blank),
        )
    assert read_csv(first / "rejects.csv") == []


def test_the_coded_table_is_the_input_with_codes_that_sum_to_the_counts(first):
    (header, _, _, *rows), coded = cells(first.with_suffix(".csv")), cells(first / "coded.csv")
    assert [row[: len(header)] for row in coded] == [header, *rows]
    sheet = list(openpyxl.load_workbook(first / "summary.xlsx")["Coded"].values)
    counts = pd.read_csv(first / "summary.csv").set_index("key_point_id")["count"]
    for table in (
        pd.read_csv(first / "coded.csv", dtype={"Postcode": str}),
        pd.read_parquet(first / "coded"),
        pd.DataFrame(sheet[1:], columns=sheet[0]),
    ):
        assert dict(table[counts.index].sum()) == dict(counts)
        assert list(table["Postcode"]) == [row[1] for row in rows]


def test_a_bad_weight_is_reported_with_its_row_which_stays_in_the_coded_table(second):
    assert {(row["line"], row["reason"]) for row in read_csv(second / "rejects.csv")} == {
        ("136", "negative weight")
    }
    *_, signed, last = read_csv(second / "coded.csv")
    assert (last["Postcode"], last["not_coded"], last["Q2"]) == ("007", "negative weight", "'=1+1")
    assert signed["Postcode"] == "-5"


def test_weighted_shares_and_intervals_are_those_of_statsmodels(first):
    coded = pd.read_csv(first / "coded.csv").set_index("respondent_id")
    answers = pd.read_parquet(first / "arguments").query("not non_answer")
    subsets = pd.read_csv(first / "comparison.csv").query("column == 'Age'")
    for row in pd.concat([pd.read_csv(first / "summary.csv"), subsets]).itertuples():
        own = coded.loc[answers["respondent_id"][answers["topic"] == row.topic]]
        own = own if pd.isna(row.subset) else own[own["Age"] == row.subset]
        found = DescrStatsW(own[row.key_point_id], own["Weight"])
        size = own["Weight"].sum() ** 2 / (own["Weight"] ** 2).sum()
        expected = (
            found.sum,
            found.mean,
            *proportion_confint(found.mean * size, size, method="wilson"),
        )
        ours = (row.weighted_count, row.weighted_share, row.share_low, row.share_high)
        assert ours == pytest.approx(expected, abs=1e-5)


def test_a_small_subset_is_hidden_with_the_next_smallest(first):
    rows = pd.read_csv(first / "comparison.csv")
    assert set(rows[rows["suppressed"]]["subset"]) == {"Outer farms", "Hillside"}
    assert rows[rows["suppressed"]][["count", "arguments", "weighted_share"]].isna().all(axis=None)
    assert "Outer farms" not in (first / "report.html").read_text()


def test_a_finished_run_is_compared_as_a_new_one_would_be(kpa, first, tmp_path):
    assert kpa("compare", first, "--by", "Age", "--by", "District", "--out", tmp_path / "o")[0] == 0
    ours, theirs = (pd.read_csv(run / "comparison.csv") for run in (tmp_path / "o", first))
    pd.testing.assert_frame_equal(ours, theirs)
    with pytest.raises(InputError, match=r"no column 'Sex'.*'Postcode'"):
        kpa_spark.compare(first, "Sex")


def test_a_review_without_edits_counts_all_as_spark_did(kpa, first, tmp_path):
    (file := tmp_path / "edits.csv").write_text("action,key_point_id,value\n")
    assert kpa("review", first, "--apply", file, "--out", tmp_path / "o")[0] == 0
    for name in ("summary", "coverage", "themes", "comparison", "coded", "codebook"):
        ours, theirs = (pd.read_csv(run / f"{name}.csv") for run in (tmp_path / "o", first))
        pd.testing.assert_frame_equal(ours, theirs, atol=2e-6, obj=name)


def test_a_result_has_every_table_and_a_plot(second):
    result = kpa_spark.load(second)
    for name in ("coverage", "comparison", "themes", "coded", "campaigns", "changes"):
        assert getattr(result, name).count() == len(read_csv(second / f"{name}.csv")) > 0
    assert [len(chart.patches) for chart in result.plot(top=3).axes] == [3, 3, 3]


def test_the_workbook_reads_back_as_key_points(spark, first):
    book, sheet = (
        read_key_points(spark, [str(first / n)], Input()) for n in ("codebook.csv", "summary.xlsx")
    )
    assert book == sheet
    assert all(point.examples for point in book)


@pytest.fixture
def page(browser, second):
    page, events = opened(
        browser, second, viewport=PHONE, permissions=["clipboard-read", "clipboard-write"]
    )
    yield page
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert events == []


def press(page, target):
    target.focus()
    page.keyboard.press("Enter")


def search(page, words):
    page.get_by_label("Search").fill("")
    page.keyboard.type(words)


def test_a_copied_link_leads_to_its_point_opened(page):
    point = page.locator(".point").last
    press(page, point.locator("summary").first)
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    point.get_by_text("Copied.").wait_for()
    link = page.evaluate("navigator.clipboard.readText()")
    page.goto("about:blank")
    page.goto(link)
    assert page.locator(".point > details[open]").count() == 1
    assert page.evaluate("document.activeElement.closest('.point').id") == point.get_attribute("id")
    assert point.locator("blockquote").first.is_visible()


def test_search_finds_people_s_words_however_they_are_typed_and_no_label(page):
    for typed, marked in [
        ("CAFE", "café"),
        ("can't", "can\u2019t"),
        ("ferry", "ferry"),
        ("lido", "lido"),
    ]:
        search(page, typed)
        assert marked in {text.lower() for text in page.locator(".hit:visible").all_inner_texts()}
    assert page.locator("#campaigns .hit").first.is_visible()
    for label in ("likely", "Response", "rising", "non-answers"):
        search(page, label)
        assert page.locator(".point:visible, .overview li:visible, blockquote:visible").count() == 0
    search(page, "")
    assert page.locator(".hit, .point > details[open]").count() == 0


def test_search_says_when_the_page_has_only_some_quotes(kpa, browser, first, tmp_path, monkeypatch):
    def status(folder):
        page, _ = opened(browser, folder)
        search(page, "bus")
        return page.locator("#found").inner_text()

    copy = kpa_spark.load(first).save(tmp_path / "copy")
    monkeypatch.setattr("kpa_spark.report.page._fair_share", lambda *_: 2)
    assert kpa("report", copy.path)[0] == 0
    assert "only the quotes in this page" in status(tmp_path / "copy")
    assert "only" not in status(first)


def test_print_keeps_highlights_and_tells_of_a_search(page):
    press(page, page.get_by_role("button", name="Open all"))
    assert page.locator(".point > details:not([open])").count() == 0
    search(page, "potholes")
    page.emulate_media(media="print")
    assert "matches the search “potholes”" in page.locator("#printed:visible").inner_text()
    assert (
        page.locator(".hit").first.evaluate("m => getComputedStyle(m).printColorAdjust") == "exact"
    )


def test_the_page_explains_itself(page, second):
    press(page, page.get_by_role("button", name="Open all"))
    text, top = page.locator("body").inner_text(), page.locator(".overview li").all_inner_texts()
    assert len(top) == 3
    assert all(re.search(r"\?\n\d+ answers \(and \d+ non-answers\)", own) for own in top)
    assert "3 were not used: negative weight" in text
    assert page.locator(".theme:has(h4) .point").count() == page.locator(".point").count()
    assert page.locator(".subsets:visible .bar u").count() > 0
    assert "hidden, so that nobody" in text
    assert "≈" in text
    assert "of its matches were right" in page.locator("#trust").inner_text()
    assert not re.findall(
        r"--[a-z]|[a-z]_[a-z]|\.csv|\bscore\b|profile|covered|distinct|[Ww]arrant", text
    )
    rising = page.locator(".point", has_text="▲ rising").first
    assert "otholes" in rising.locator(".wording").inner_text()
    assert rising.locator(".waves .bar u").count() == 2
    reworded = page.locator(".point", has_text="Neighbours are kind")
    assert (reworded.locator(".tag").first.inner_text(), reworded.locator(".waves").count()) == (
        "reworded",
        0,
    )
    assert json.loads((second / "manifest.json").read_text())["counts"]["respondents"] == 133
