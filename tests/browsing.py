"""A real browser on a report."""

import shutil

import pytest


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium") or shutil.which("chromium-browser")
    assert path, "This test needs Chromium on PATH. On Debian: apt-get install chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


def opened(browser, folder, **options):
    """The page, and a list of all that it does beyond loading itself."""
    page, events = browser.new_page(**options), []
    url = (folder / "report.html").as_uri()
    page.on("request", lambda request: request.url == url or events.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda found: events.append(str(found)))
    page.goto(url)
    return page, events
