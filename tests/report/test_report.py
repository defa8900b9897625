"""The report, in headless Chromium."""

import json
import os
import shutil
from itertools import pairwise

import pytest
from playwright.sync_api import sync_playwright

from pageout import Session
from pageout.conversation.entry import strings
from support.claude_code import ClaudeCode, all_text, bash, pageout
from support.histories import busywork, step, stored_bytes, user
from support.opencode_family import OpenCode1
from support.scenario import SECRET
from support.scripted_api import Call, Reply, ScriptedApi

pytestmark = pytest.mark.host

TASK = "Check the records."
HOSTILE = '</script><img src=x onerror="document.title=1"><b>bold</b> $data \u2028'


@pytest.fixture
def browser_page():
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium") or pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        browser = playwright.chromium.launch(executable_path=chromium, args=quiet)
        opened, problems = browser.new_page(), []
        opened.on("pageerror", problems.append)
        opened.on("console", problems.append)
        opened.on("request", lambda request: request.is_navigation_request() or problems.append(request.url))
        yield opened
        browser.close()
    assert problems == []


@pytest.fixture
def page(shell, browser_page):
    session = Session("<i>work</i>", project=shell.project)
    context = [user(HOSTILE), *step("Bash", {"command": "probe"}, f"port 6439 {HOSTILE}")]
    for _ in range(3):
        context = session.compact(context + busywork(10), budget_tokens=3_000).messages
    session.checkpoint_write(["Probed"], "Go", title=HOSTILE)
    session.compact([*context, *busywork(6), user("The last word is heron.")], mode="prune")
    shell.pageout("report", "-o", "report.html")
    browser_page.goto((shell.project / "report.html").as_uri())
    return browser_page


def codex_log(path, summary):
    def item(role, text):
        kind = "input_text" if role == "user" else "output_text"
        return {
            "type": "response_item",
            "payload": {"type": "message", "role": role, "content": [{"type": kind, "text": text}]},
        }

    lines = [{"type": "session_meta", "payload": {"id": "thread-1", "cwd": str(path.parent)}}]
    for window in range(3):
        for turn in range(10):
            lines += [item("user", f"Part {window}.{turn}?"), item("assistant", f"Answer {window}.{turn} " * 100)]
        if window < 2:
            lines.append({"type": "compacted", "payload": {"message": summary}})
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def drops_and_marks(page):
    """The tops of the line's falls, and the centres of the marks."""
    points = page.locator("polyline.context").get_attribute("points").split()
    line = [tuple(round(float(number)) for number in point.split(",")) for point in points]
    drops = [point for point, following in pairwise(line) if following[1] > point[1] + 5]
    boxes = page.locator("#plot .mark").evaluate_all(
        "marks => marks.map(mark => mark.getBBox()).map(box => [box.x + box.width / 2, box.y + box.height / 2])"
    )
    return drops, [(round(x), round(y)) for x, y in boxes]


def test_the_page_plots_each_compaction_and_opens_what_it_did(page):
    assert page.locator("#plot circle").count() == 4
    assert page.locator(".event > summary strong").all_inner_texts() == ["cp-1", "cp-2", "cp-3", "cp-4", "prune", "now"]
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
    assert row.locator("pre").last.text_content() == f"port 6439 {HOSTILE}"
    assert page.locator("img, b, i").count() == 0
    assert page.title() == "<i>work</i>: Pageout report"


@pytest.mark.parametrize("summary", ["", "Another language model started to solve this."])
def test_the_hosts_own_compactions_are_marked_once(shell, browser_page, summary):
    log = codex_log(shell.project / "rollout.jsonl", summary)
    shell.pageout("import", str(log))
    shell.pageout("import", str(shutil.copy(log, shell.project / "copy.jsonl")))
    shell.pageout("report", "thread-1", "-o", "report.html")
    browser_page.goto((shell.project / "report.html").as_uri())
    drops, marks = drops_and_marks(browser_page)
    assert len(marks) == browser_page.locator("#plot .host").count() == 2
    assert drops == marks
    assert browser_page.locator(".event[open]").count() == 0
    browser_page.locator("#plot .host").first.click()
    assert browser_page.locator(".checkpoint").count() == bool(summary)


def test_a_replay_falls_only_where_pageout_compacts(shell, browser_page):
    log = codex_log(shell.project / "rollout.jsonl", "Another language model started to solve this.")
    shell.pageout("replay", str(log), "--trigger", "8000", "--budget", "3000", "--report", "report.html")
    browser_page.goto((shell.project / "report.html").as_uri())
    drops, marks = drops_and_marks(browser_page)
    assert marks
    assert drops == marks


def test_every_turn_has_its_fate_in_the_last_compaction_with_what_was_kept(shell, browser_page):
    pasted = "Why does this fail?\n" + "".join(f"frame {number} in module_{number}.py\n" for number in range(900))
    session = Session("work", project=shell.project)
    context = [user("Keep the port."), *busywork(2), user(pasted), *busywork(2), user("Go on.")]
    for _ in range(2):
        context = session.compact(context + busywork(10), budget_tokens=3_000).messages
    shell.pageout("report", "-o", "report.html")
    browser_page.goto((shell.project / "report.html").as_uri())
    browser_page.select_option("#kind", "user")
    last = browser_page.locator(".event", has_text="cp-2")
    last.locator("> summary").click()
    last.locator(".item").nth(1).click()
    assert last.locator(".fate").all_inner_texts() == ["quoted"] * 3
    assert [" of " in size for size in last.locator(".size").all_inner_texts()] == [False, True, False]
    kept = last.locator(".quote").inner_text()
    assert kept.startswith("Why does this fail?")
    assert len(kept) < len(pasted) / 4


def test_the_filter_finds_what_came_last_and_agrees_with_the_rows_after_back(page):
    page.fill("#text", "heron")
    assert "now" in page.locator(".event > summary strong").all_inner_texts()
    page.goto("about:blank")
    page.go_back()
    is_filtered = page.locator(".event", has_text="cp-1").count() == 0
    assert is_filtered == (page.input_value("#text") == "heron")


def test_on_a_phone_the_keyboard_reaches_a_late_mark_and_its_rows_have_room(page):
    page.set_viewport_size({"width": 390, "height": 700})
    page.reload()
    for key in ("Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    third = page.locator(".event", has_text="cp-3")
    assert abs(third.bounding_box()["y"]) < 2
    assert third.locator(".what").first.bounding_box()["width"] > 300
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def open_report(box, page, *session):
    box.pageout("report", *session, "-o", "report.html")
    page.goto((box.project / "report.html").as_uri())


def kept_lines(page, event):
    """All the lines that a compaction's shortened results are shown to have kept."""
    page.select_option("#fate", "shrinks")
    section = page.locator(".event", has_text=event)
    section.evaluate("node => { node.open = true; node.fill(); }")
    section.locator(".item").evaluate_all("rows => rows.forEach(row => row.fill())")
    lines = "\n".join(section.locator(".quote").all_text_contents()).splitlines()
    return [line for line in lines if not line.startswith(("[line", "None of its lines"))]


def test_a_shortened_result_shows_the_lines_that_the_model_got_without_secrets(shell, browser_page):
    lines = [f"record {number} of the import is fine" for number in range(3_000)]
    lines[3] = f"record 3 has the token {SECRET}"
    lines[1_500] = "record 1500 ERROR: the disk is full"
    session = Session("work", project=shell.project)
    history = [user("Import it."), *busywork(4), *step("Bash", {"command": "import"}, "\n".join(lines))]
    messages = session.compact(history, budget_tokens=3_000, trigger_tokens=4_000).messages
    sent = [line for line in "\n".join(strings(messages[-1])).splitlines() if line.startswith("record")]
    open_report(shell, browser_page)
    shown = [line for line in kept_lines(browser_page, "cp-1") if line.startswith("record")]
    assert lines[1_500] in shown
    assert shown == [session.redact(line) for line in sent]
    assert "[line 1501]" in browser_page.locator(".quote").last.text_content()
    assert SECRET.encode() not in stored_bytes(shell.store) + (shell.project / "report.html").read_bytes()
    browser_page.select_option("#fate", "stays")
    now = browser_page.locator(".event", has_text="at the end")
    now.evaluate("node => node.fill()")
    assert " of " in now.locator(".size").last.text_content()


def test_a_pruned_result_says_that_no_line_stayed(page):
    assert kept_lines(page, "prune") == []
    assert "only a receipt" in page.locator(".event", has_text="prune").locator(".quote").first.text_content()


def in_claude_code(root, api, steps):
    claude = ClaudeCode(root, api)
    compact = pageout("compact", budget_tokens=3_000)
    return claude, claude.say(TASK, *map(bash, steps), compact, *map(bash, steps), compact, "Done.").last


def in_opencode(root, api, steps):
    opencode = OpenCode1(root, api).install()
    compact = Reply(calls=[Call("pageout_compact", {"budget_tokens": 3_000})])
    shell = opencode.shell
    return opencode, opencode.say(TASK, *map(shell, steps), compact, *map(shell, steps), compact, "Done.")[-1]


@pytest.mark.parametrize("converse", [in_claude_code, in_opencode])
def test_a_session_that_was_compacted_in_a_real_host_is_shown_as_its_model_got_it(tmp_path, browser_page, converse):
    steps = [f"seq -f 'pass {number} checked record %g and it is fine' 300" for number in range(5)]
    with ScriptedApi() as api:
        host, last_request = converse(tmp_path, api, steps)
    open_report(host, browser_page)
    assert browser_page.inner_text("h1") == TASK
    drops, marks = drops_and_marks(browser_page)
    assert len(marks) == browser_page.locator("#plot circle").count() == 2
    assert drops == marks

    sent = all_text(last_request)
    browser_page.locator("#plot circle").last.click()
    last = browser_page.locator(".event", has_text="cp-2")
    last.locator(".checkpoint summary").click()
    assert last.locator(".checkpoint pre").text_content().strip() in sent
    assert last.locator(".item", has_text=TASK).locator(".fate").all_inner_texts() == ["quoted"]
    shown = kept_lines(browser_page, "cp-2")
    assert shown
    assert shown == [line for line in sent.splitlines() if line.startswith("pass ")]
