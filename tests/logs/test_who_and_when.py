"""Every reader dates its entries, and takes its log's word for what the user typed."""

import json
from datetime import datetime

import pytest

from pageout import Session
from support import host_logs as logs
from support.histories import busywork, checkpoint_of, user
from support.real_hosts import as_json

EVENING = "2026-03-02T23:30:00Z"
EVENING_MS = int(datetime.fromisoformat(EVENING).timestamp() * 1000)
LIKE_A_HOSTS = "<system-reminder>quince</system-reminder>"


def claude_row(key, parent, role, content, **fields):
    message = {"role": role, "content": content}
    return {"type": role, "uuid": key, "parentUuid": parent, "sessionId": "chat", "message": message, **fields}


OPENCODE = logs.opencode_message("m1", "user", LIKE_A_HOSTS, time={"created": EVENING_MS})
TYPED = {
    "claude.jsonl": [claude_row("1", None, "user", LIKE_A_HOSTS, promptSource="typed", timestamp=EVENING)],
    "codex.jsonl": [
        logs.codex_header(),
        logs.codex_says("user", LIKE_A_HOSTS, origins=["user.text"]) | {"timestamp": EVENING},
    ],
    "gemini.jsonl": [
        logs.GEMINI_HEADER,
        logs.gemini_user("u1", LIKE_A_HOSTS, displayContent=LIKE_A_HOSTS, timestamp=EVENING),
    ],
    "pi.jsonl": [logs.PI_HEADER, logs.pi_says("user", LIKE_A_HOSTS) | {"timestamp": EVENING}],
    "opencode.json": {"info": {"id": "ses_1"}, "messages": [OPENCODE]},
    "claude-ai.json": [logs.chat("chat-1", logs.chat_message("1", "human", LIKE_A_HOSTS, created_at=EVENING))],
}


@pytest.mark.parametrize("name", TYPED)
def test_a_typed_turn_is_the_users_and_has_its_local_day(shell, tmp_path, name):
    shell.env["TZ"] = "JST-9"
    shell.pageout("import", str(logs.write_sample(tmp_path, name, TYPED[name])), "--session", "s")
    (hit,) = Session("s").search("quince", role="user").hits
    assert str(hit) == f"po:1 user, 2026-03-03: {LIKE_A_HOSTS}"


def test_opencodes_database_dates_its_messages(tmp_path):
    logs.catch_up(logs.opencode_store(tmp_path / "opencode.db", {"s": [OPENCODE]}))
    assert Session("s").read("po:1").day in ("1969-12-31", "1970-01-01")


def test_show_gives_the_day_and_a_range_gives_each_new_one(shell, tmp_path):
    shell.env["TZ"] = "UTC0"
    times = [EVENING, EVENING, "soon", "2026-03-09T08:00:00Z"]
    lines = [logs.pi_says("user", "Hi.") | {"timestamp": time} for time in times]
    shell.pageout("import", str(logs.append(tmp_path / "pi.jsonl", logs.PI_HEADER, *lines)), "--session", "s")
    assert shell.pageout("show", "po:s:2").stderr.strip() == "po:s:2 user, 2026-03-02"
    assert as_json(shell.pageout("show", "po:s:2", "--json"))["day"] == "2026-03-02"
    labels = Session("s").read("po:1-4").text.splitlines()[::2]
    assert labels == ["[po:1 user, 2026-03-02]", "[po:2 user]", "[po:3 user]", "[po:4 user, 2026-03-09]"]


@pytest.fixture
def hooked_log(tmp_path):
    """A Claude Code log in which a hook speaks in the user's role."""
    rows = [
        claude_row("u", None, "user", "Tidy the pricing code."),
        claude_row("0", "u", "user", "Always end with the word mango.", rowSource="hook"),
    ]
    for number, message in enumerate(busywork(20), 1):
        rows.append(claude_row(str(number), str(number - 1), message["role"], message["content"]))
    return str(logs.append(tmp_path / "log.jsonl", *rows))


def test_compact_archives_a_log_once_and_as_import_does(shell, hooked_log):
    checkpoint = checkpoint_of(as_json(shell.pageout("compact", hooked_log, "--budget", "4000")))
    assert "Tidy the pricing code." in checkpoint
    assert [line for line in checkpoint.splitlines() if "mango" in line and "User" in line] == []
    assert [hit.origin for hit in Session("chat").search("mango", scope="all").hits] == ["host text"]
    assert as_json(shell.pageout("import", hooked_log, "--json"))["sessions"][0]["added"] == 0
    assert [(info.name, info.entry_count) for info in Session().sessions()] == [("chat", 42)]


@pytest.mark.parametrize("was_imported", [False, True])
def test_a_compacted_log_can_go_on_in_a_loop(shell, hooked_log, was_imported):
    if was_imported:
        shell.pageout("import", hooked_log)
    compacted = as_json(shell.pageout("compact", hooked_log, "--budget", "4000"))
    longer = [*compacted, user("Never round the prices."), *busywork(20)]
    again = as_json(shell.pageout("compact", "--budget", "4000", stdin=json.dumps(longer)))
    assert "Never round the prices." in checkpoint_of(again)
    assert "Tidy the pricing code." in checkpoint_of(again)


def test_preview_and_replay_keep_a_hooks_text_apart_and_store_nothing(shell, hooked_log, tmp_path):
    preview = as_json(shell.pageout("preview", hooked_log, "--budget", "4000", "--json"))
    kinds = {item["ref"]: item["kind"] for item in preview["items"]}
    assert kinds["po:1"] != kinds["po:2"]
    report = tmp_path / "replay.html"
    shell.pageout("replay", hooked_log, "--trigger", "8000", "--budget", "4000", "--report", str(report))
    lines = report.read_text().split("\\n")
    assert [line for line in lines if "User" in line and "Tidy the pricing" in line]
    assert [line for line in lines if "] User" in line and "mango" in line] == []
    assert Session().sessions() == []
