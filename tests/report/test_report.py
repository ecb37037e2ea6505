"""The outputs for people, on a run whose every text is hostile."""

import json
import re
import shutil
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from browsing import opened
from conftest import EXAMPLES, read_csv

import kpa_spark
from kpa_spark.report.page import MAX_BYTES
from kpa_spark.runs.redaction import redact, redact_parts

MARKUP = '<img src=x onerror="alert(1)"></script><b id=injected>'
TOPIC, POINT = f"=Town {MARKUP} ../{{{{7*7}}}}", f"=Traffic is terrible {MARKUP} | [a](b)"
PRIVATE = ["ann.lee@example.org", "(512) 555-0187"]
COMMENTS = [
    f"My cat is grey. The traffic is terrible {MARKUP}. Write to {PRIVATE[0]} about it.",
    f"Traffic is terrible, call {PRIVATE[1]} to hear more",
    "We need more parks.",
    f"Ring me on {PRIVATE[1]}",
]
FOR_PEOPLE = ["report.html", "summary.md", "summary.xlsx"]


def summarize(out, **settings):
    comments = pd.DataFrame({"text": COMMENTS, "topic": TOPIC, "year": [2020, 2020, 2021, 2021]})
    points = pd.DataFrame({"key_point": [POINT, "More parks"]})
    options = {"profile": "fast", "compare_by": "year", "infer_stance": "never", "threshold": 0.2}
    return kpa_spark.summarize(comments, key_points=points, out=out, **options, **settings)


@pytest.fixture(scope="module")
def run(spark, tmp_path_factory):
    return Path(summarize(tmp_path_factory.mktemp("report") / "run").path)


def text_of(path):
    if path.suffix == ".xlsx":
        return str([list(sheet.values) for sheet in openpyxl.load_workbook(path)])
    return path.read_text(encoding="utf-8")


@pytest.mark.slow
def test_text_stays_text_in_every_output(run):
    for page in (
        text_of(run / "report.html"),
        text_of(run / "summary.md"),
        kpa_spark.load(run)._repr_html_(),
    ):
        assert "&lt;b id=injected&gt;" in page
        assert "<b id=injected" not in page
    assert "\\| \\[a\\](b)" in text_of(run / "summary.md")
    book = openpyxl.load_workbook(run / "summary.xlsx")
    assert book.sheetnames == ["Key points", "Themes", "Coverage", "Comparison", "Coded", "About"]
    assert [(cell.value, cell.data_type) for cell in book["Key points"][2][:5:4]] == [
        (TOPIC, "s"),
        (POINT, "s"),
    ]
    assert read_csv(run / "summary.csv")[0]["key_point"] == f"'{POINT}"


@pytest.mark.slow
def test_redact_masks_every_file_but_parquet(run, tmp_path):
    out = Path(summarize(tmp_path / "out", redact=True).path)
    assert all(private in text_of(run / "report.html") for private in PRIVATE)
    for path in out.glob("*.*"):
        if path.suffix != ".parquet":
            assert not any(private in text_of(path) for private in PRIVATE), path
    assert "Write to [redacted] about it" in text_of(out / "report.html")
    assert list(pd.read_csv(out / "summary.csv")["count"]) == list(
        pd.read_csv(run / "summary.csv")["count"]
    )


@pytest.mark.slow
def test_a_report_is_made_again(kpa, run, tmp_path):
    out = shutil.copytree(run, tmp_path / "out")
    (out / "report.html").unlink()
    assert kpa("report", out)[0] == 0
    assert text_of(out / "report.html") == text_of(run / "report.html")
    assert kpa("report", out, "--redact")[0] == 0
    assert not any(private in text_of(out / name) for name in FOR_PEOPLE for private in PRIVATE)
    assert kpa("report", tmp_path)[0] == 2


@pytest.mark.parametrize(
    "private",
    [
        "a.b+c@mail.example.co.uk",
        "512-555-0187",
        "+44 20 7946 0958",
        "5125550187",
        "555.0187",
        "030/1234567",
    ],
)
def test_addresses_and_numbers_are_masked(private):
    assert redact(f"Use {private}, please.") == "Use [redacted], please."
    assert redact_parts(private, [4]) == ["[redacted]"] * 2


@pytest.mark.parametrize(
    "text",
    ["2016-2017", "2020-01-15", "$1,250,000", "3 000 000", "78704", "0.1234567", "kp_1234567890"],
)
def test_other_numbers_are_not(text):
    assert redact(text) == text


@pytest.mark.slow
def test_the_report_states_the_precision_that_the_manual_gives_for_its_profile(run, phones_run):
    manual = (EXAMPLES.parent / "docs/quality.md").read_text(encoding="utf-8")
    row = re.search(r"\| balanced \| normal \| (\S+) \| (\S+) \| (\S+) \|", manual)
    precision, recall, error = (f"{float(figure):.0%}" for figure in row.groups())
    stated = f"{precision} of its matches were right. It found {recall} of the true matches, and "
    assert f"{stated}counts were off by {error}" in text_of(phones_run / "report.html")
    assert "with these settings has not been measured" in text_of(run / "report.html")


def test_each_measured_precision_is_the_manual_s():
    measured = json.loads((EXAMPLES.parent / "kpa_spark/report/measured.json").read_text())
    manual = (EXAMPLES.parent / "docs/quality.md").read_text(encoding="utf-8")
    stored = {(name, key): list(own[key].values()) for name, own in measured.items() for key in own}
    rows = re.findall(r"^\| (\w+) \| (strict|normal|loose) \|(.*)\|$", manual, re.MULTILINE)
    assert stored == {row[:2]: list(map(float, row[2].split("|"))) for row in rows} != {}


@pytest.mark.slow
def test_a_reader_searches_and_opens_a_point_by_keyboard(browser, phones_run):
    page, events = opened(browser, phones_run, viewport={"width": 375, "height": 700})
    point = next(row for row in read_csv(phones_run / "summary.csv") if row["warrant"])
    quote = page.locator("mark", has_text=point["quote_1"]).first
    assert not quote.is_visible()

    page.keyboard.press("Tab")
    page.keyboard.type(point["key_point"].upper())
    assert page.locator(".point:visible").count() == 1
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")

    assert quote.is_visible()
    assert page.get_by_text(point["warrant"]).first.is_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert events == []


@pytest.mark.slow
def test_markup_shows_as_text_in_a_browser(browser, run):
    page, events = opened(browser, run)
    page.locator(".point summary").first.click()
    assert page.title() == TOPIC
    assert POINT in page.locator(".wording").first.inner_text()
    assert page.get_by_text(COMMENTS[0]).is_visible()
    assert page.locator("img, #injected").count() == 0
    assert events == []


@pytest.mark.slow
def test_the_report_of_10000_topics_is_small_and_says_what_it_left_out(
    kpa, browser, phones_run, tmp_path
):
    out = shutil.copytree(phones_run, tmp_path / "out")
    points, groups = (
        json.loads((out / "summary.json").read_text()),
        pd.read_csv(out / "coverage.csv"),
    )
    names = pd.Series([groups["topic"][0], *(f"Topic {n} {'wide ' * 30}" for n in range(9999))])
    (out / "summary.json").write_text(
        json.dumps([p | {"topic": t} for t in names for p in points[:3]])
    )
    groups.drop(columns="topic").merge(names.rename("topic"), how="cross").to_csv(
        out / "coverage.csv", index=False
    )

    assert kpa("report", out)[0] == 0

    assert (out / "report.html").stat().st_size <= MAX_BYTES < 10_000_000
    page, events = opened(browser, out)
    assert page.get_by_text("leaves out the points and quotes of 9,").is_visible()
    page.get_by_label("Search").fill("topic 9998")
    assert page.locator(".overview li:not([hidden])").count() == 1
    assert events == []


@pytest.mark.slow
def test_the_overview_has_both_sides_of_a_topic(browser, kpa, phones_run, tmp_path):
    out = shutil.copytree(phones_run, tmp_path / "out")
    groups = pd.read_csv(out / "coverage.csv")
    pd.concat([groups, groups.assign(topic="Another")]).to_csv(out / "coverage.csv", index=False)
    assert kpa("report", out)[0] == 0
    page, _ = opened(browser, out)
    shown = page.locator(".overview li").first.inner_text()
    tops = [row["key_point"] for row in read_csv(out / "summary.csv") if row["rank"] == "1"]
    assert all(text in shown for text in ["For: ", "Against: ", *tops])
