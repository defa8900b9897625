"""`pageout replay` against a host's own usage, and `pageout status`."""

import json
import os

import pytest

from pageout import Session
from support.histories import busywork, user

FIXED = 20_000
GROWTH = 10_000


def claude_log(path, project, sizes, *, cold=(), compacts_before=None, seconds_apart=100):
    """One reply for each size, in two rows. The cache has expired before the calls in `cold`."""
    rows = []

    def add(second, **fields):
        parent = rows[-1]["uuid"] if rows else None
        time = f"2027-01-01T10:{second // 60:02}:{second % 60:02}Z"
        common = {"uuid": f"row-{len(rows)}", "parentUuid": parent, "sessionId": path.stem, "cwd": str(project)}
        rows.append({**common, "timestamp": time, **fields})

    for index, size in enumerate(sizes):
        start = seconds_apart * index
        add(start, type="user", message={"role": "user", "content": "Go"})
        if index == compacts_before:
            add(start + 75, type="system", subtype="compact_boundary", compactMetadata={"trigger": "auto"})
        read = 0 if index == 0 or index in cold else sizes[index - 1]
        if index == compacts_before:
            read = FIXED
        usage = {"input_tokens": 0, "cache_read_input_tokens": read, "cache_creation_input_tokens": size - read}
        usage["cache_creation"] = {"ephemeral_5m_input_tokens": size - read}
        for text in ("One", "Two"):
            reply = {"id": f"reply-{index}", "role": "assistant", "model": "claude", "usage": usage}
            add(start + 80, type="assistant", message={**reply, "content": [{"type": "text", "text": text}]})
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return str(path)


def growing(calls):
    return [FIXED + GROWTH * index for index in range(calls)]


def replayed(shell, *arguments):
    return json.loads(shell.pageout("replay", *arguments, "--json").stdout)


def test_a_session_below_the_trigger_costs_what_it_really_did(shell):
    log = claude_log(shell.project / "a.jsonl", shell.project, growing(3), cold=[2])
    result = replayed(shell, log)
    assert result["bill_against_host"] == 1
    assert result["against_host"]["host"]["bill"] == 20_000 * 1.25 + (20_000 * 0.1 + 10_000 * 1.25) + 40_000 * 1.25


def test_a_compaction_pays_for_its_rewrite_and_shares_the_hosts_cache_misses(shell):
    log = claude_log(shell.project / "a.jsonl", shell.project, growing(6), cold=[5])
    paged = replayed(shell, log, "--trigger", "40k", "--budget", "5k")["against_host"]["pageout"]
    before = 20_000 * 1.25 + (20_000 + 30_000 + 40_000) * 0.1 + 3 * GROWTH * 1.25
    assert paged["compactions"] == 1
    assert paged["bill"] == pytest.approx(before + (FIXED * 0.1 + 5_000 * 1.25) + 35_000 * 1.25, abs=20)


def test_the_wait_for_the_hosts_summary_is_told_and_a_malformed_row_is_passed_over(shell):
    log = claude_log(shell.project / "a.jsonl", shell.project, [*growing(8), 25_000], compacts_before=8)
    with (shell.project / "a.jsonl").open("a") as file:
        file.write(json.dumps({"type": "assistant", "message": {"id": "x", "model": "m", "usage": "none"}}) + "\n")
    text = shell.pageout("replay", log, "--trigger", "40k", "--budget", "5k").stdout
    assert "1 by the host, 1 by Pageout. You waited 75 s for 1 of the host's." in text
    assert "assume the same steps" in text


def test_after_a_pause_pageout_compacts_below_the_trigger_unless_that_is_off(shell):
    log = claude_log(shell.project / "a.jsonl", shell.project, growing(7), cold=range(7), seconds_apart=400)
    shell.pageout("config", "budget_tokens", "32k")
    assert replayed(shell, log)["against_host"]["pageout"]["compactions"] == 1
    shell.pageout("config", "compact_after_pause", "false")
    assert replayed(shell, log)["bill_against_host"] == 1


def test_a_pause_may_be_a_slow_tool_and_its_length_may_come_from_the_settings(shell):
    log = claude_log(shell.project / "a.jsonl", shell.project, growing(4), cold=range(4), seconds_apart=400)
    path = shell.project / "a.jsonl"
    result = json.dumps([{"type": "tool_result", "tool_use_id": "slow", "content": "Built."}])
    path.write_text(path.read_text().replace('"Go"', result))
    assert replayed(shell, log)["against_host"]["pageout"]["compactions"] == 1
    path.write_text(path.read_text().replace("ephemeral_5m_input_tokens", "unknown"))
    assert replayed(shell, log)["against_host"]["pageout"]["compactions"] == 0
    shell.pageout("config", "cache_seconds", "300")
    assert replayed(shell, log)["against_host"]["pageout"]["compactions"] == 1


def test_messages_without_usage_have_no_ratio(shell):
    (shell.project / "chat.json").write_text(json.dumps([user("Go."), *busywork(2)]))
    assert "bill_against_host" not in replayed(shell, "chat.json")


def test_with_no_log_it_takes_this_projects_sessions_newest_first(shell, tmp_path):
    assert "Give a LOG" in shell.pageout("replay", check=False).stderr
    folder = shell.home / ".claude" / "projects" / "any"
    for age, (name, project) in enumerate([("new", shell.project), ("other", tmp_path / "b"), ("old", shell.project)]):
        os.utime(claude_log(folder / f"{name}.jsonl", project, growing(20)), (0, 1_000 - age))
    result = replayed(shell)
    assert [session["session"] for session in result["sessions"]] == ["new", "old"]
    assert result["against_host"]["calls"] == 40
    assert result["bill_against_host"] == pytest.approx(result["sessions"][0]["bill_against_host"])
    assert result["bill_against_host"] < 1


def test_status_shows_the_hosts_the_sizes_and_the_totals(shell, tmp_path):
    result = Session("work", project=shell.project).compact([user("Go."), *busywork(10)], budget_tokens=3_000)
    Session("other", project=tmp_path / "b").compact([user("Go."), *busywork(10)], budget_tokens=3_000)
    shell.pageout("config", "trigger_tokens", "0.4m")
    shell.pageout("install", "cursor")
    status = json.loads(shell.pageout("status", "--json").stdout)
    assert status["hosts"] == ["cursor"]
    assert status["trigger_tokens"] == 400_000
    assert (status["sessions"], status["compactions"]) == (1, 1)
    assert status["tokens_freed"] == result.tokens_before - result.tokens_after
    assert "2  compactions" in shell.pageout("status", "--all").stdout
