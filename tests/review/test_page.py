"""The review page, in a real browser and on a real server."""

import re
from contextlib import contextmanager

import pandas as pd
import pytest
from conftest import BIN, ENVIRONMENT, read_csv
from playwright.sync_api import expect
from servers import running, wait_for

from kpa_spark.review.desk import Desk
from kpa_spark.review.server import application

MARKUP = "<img src=x onerror=alert(1)> Phones distract"
expect.set_options(timeout=120_000)


def test_only_the_page_itself_is_answered(earlier):
    client = application(Desk(str(earlier)), "secret").test_client()

    def status(path, **headers):
        return client.post(f"{path}/api/groups", json={"words": ""}, headers=headers).status_code

    assert status("/secret") == status("/secret", Origin="http://localhost") == 200
    refused = (
        status("/guess"),
        status("/secret", Host="example.org"),
        status("/secret", Origin="null"),
    )
    assert refused == (403, 403, 403)


@contextmanager
def served(browser, run):
    """The page. Leaving kills the server."""
    log = run.with_name("log")
    with running([BIN / "kpa", "review", run], log, env=ENVIRONMENT) as server:
        wait_for("Ctrl-C", log, server)
        page, faults = browser.new_page(), []
        page.set_default_timeout(120_000)
        for event in ("pageerror", "dialog"):
            page.on(event, lambda found: faults.append(str(found)))
        page.goto(re.search(r"http\S+", log.read_text())[0])
        yield page
        assert faults == []


def press(page, name, within="body"):
    page.locator(within).get_by_role("button", name=name, exact=True).first.click()


def code(page, keys, then):
    expect(page.locator("#intervals h2")).to_have_text(f"{then - 1} coded")
    for key in [*keys, "Enter"]:
        page.keyboard.press(key)
    expect(page.locator("#intervals h2")).to_have_text(f"{then} coded")


@pytest.mark.slow
def test_a_whole_review_and_audit_outlives_its_server(browser, earlier):
    before = [row for row in read_csv(earlier / "summary.csv") if row["stance"] == "pro"]
    with served(browser, earlier) as page:
        points, undo = page.locator("#list li"), page.locator("#undo")
        points.first.click()
        page.get_by_label("Wording", exact=True).fill(MARKUP)
        page.keyboard.press("Enter")
        expect(points.first).to_contain_text(MARKUP)
        page.get_by_label("Theme").fill("Learning")
        page.keyboard.press("Enter")
        expect(undo).to_have_text("Undo theme")
        point = points.filter(has_text="Phones distract").filter(has_text="onerror").locator("b")
        press(page, "Reject", "#unsure")
        expect(point).to_have_text(str(int(before[0]["count"]) - 1))
        press(page, "Accept", "#misses")
        expect(point).to_have_text(before[0]["count"])
        press(page, "Drop")
        expect(points).to_have_count(len(before) - 1)
        undo.click()
        expect(points).to_have_count(len(before))

        other = browser.new_page()
        other.goto(page.url)
        other.locator("#list li").last.click()
        other.get_by_label("Merge into").select_option(index=2)
        press(other, "Merge")
        expect(other.locator("#undo")).to_have_text("Undo merge")
        page.evaluate("dispatchEvent(new Event('focus'))")
        expect(points).to_have_count(len(before) - 1)

        press(page, "Likely repeats")
        expect(page.locator("#repeats")).not_to_be_empty()
        press(page, "Answers")
        page.get_by_label("Only those without").check()
        expect(page.locator("#found [title]")).to_have_count(0)
        press(page, "Make it a key point")
        expect(page.locator("#preview")).to_contain_text("It would match")
        press(page, "Add")
        expect(undo).to_have_text("Undo add")
        added = page.get_by_label("New key point").input_value()
        press(page, "Audit")
        code(page, "1", 1)
        code(page, "", 2)

    with served(browser, earlier) as page:
        expect(page.locator("#undo")).to_have_text("Undo add")
        press(page, "Audit")
        for number in range(3, 34):
            code(page, "1" * (number % 2), number)
        expect(page.locator("#intervals li").first).to_contain_text("17, likely 17 to 17")
        press(page, "Finish")
        with page.expect_popup() as report:
            page.get_by_role("link", name="Open its report").click()
        expect(report.value.locator(".point").first).to_contain_text("checked")
        assert page.locator("img").count() == 0

    out = earlier.with_name("earlier-reviewed")
    actions = [row["action"] for row in read_csv(out / "review.csv")]
    assert actions == ["rename", "theme", "reject", "accept", "merge", "add"]
    assert {MARKUP, added} <= set(pd.read_csv(out / "summary.csv")["key_point"])
    assert set(pd.read_csv(out / "audited.csv")["checked"]) == {33}
