"""The report, in headless Chromium."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from pageout import Session
from support.histories import busywork, step, user

pytestmark = pytest.mark.host

HOSTILE = '</script><img src=x onerror="document.title=1"><b>bold</b> $data \u2028'


@pytest.fixture
def page(shell):
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium") or pytest.skip("Chromium is not on PATH")
    session = Session("<i>work</i>", project=shell.project)
    context = [user(HOSTILE), *step("Bash", {"command": "probe"}, f"port 6439 {HOSTILE}")]
    for _ in range(3):
        context = session.compact(context + busywork(10), budget_tokens=3_000).messages
    session.checkpoint_write(["Probed"], "Go", title=HOSTILE)
    session.compact(context + busywork(6), mode="prune")
    shell.pageout("report", "-o", "report.html")
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        browser = playwright.chromium.launch(executable_path=chromium, args=quiet)
        opened, problems = browser.new_page(), []
        opened.on("pageerror", problems.append)
        opened.on("console", problems.append)
        opened.on("request", lambda request: request.is_navigation_request() or problems.append(request.url))
        opened.goto((shell.project / "report.html").as_uri())
        yield opened
        browser.close()
    assert problems == []


def test_the_page_plots_each_compaction_and_opens_what_it_did(page):
    assert page.locator("#plot circle").count() == 4
    assert page.locator(".event > summary strong").all_inner_texts() == ["cp-1", "cp-2", "cp-3", "cp-4", "prune"]
    page.locator("#plot circle").nth(1).click()
    second = page.locator(".event").nth(1)
    second.locator(".checkpoint summary").click()
    assert "Session: <i>work</i>" in second.locator(".checkpoint pre").inner_text()
    assert {"stays", "goes"} <= set(second.locator(".fate").all_inner_texts())


def test_the_filters_narrow_the_rows(page):
    page.select_option("#fate", "goes")
    page.select_option("#kind", "result")
    page.wait_for_selector(".item")
    assert set(page.locator(".fate, .kind").all_inner_texts()) == {"goes", "result"}
    page.fill("#text", "no such text")
    assert page.inner_text("#events") == "Nothing matches the filter."


def test_transcript_text_stays_text(page):
    page.fill("#text", "6439")
    row = page.locator(".item:not(.checkpoint)").first
    row.click()
    assert row.locator("pre").text_content() == f"port 6439 {HOSTILE}"
    assert page.locator("img, b, i").count() == 0
    assert page.title() == "<i>work</i>: Pageout report"
