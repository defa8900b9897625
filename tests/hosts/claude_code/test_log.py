"""Claude Code logs, in the shapes that old and new versions write."""

import json
import random

import pytest

from pageout.hosts.readers import logs_in
from pageout.logs.log import Cursor
from pageout.session import Session

SESSION = "0a1b2c3d-0000-4000-8000-000000000001"
EARLY, BOUNDARY, LATE = "2026-01-01T10:00:00Z", "2026-01-01T11:00:00Z", "2026-01-01T12:00:00Z"


def row(kind, key, parent, **fields):
    return {"type": kind, "uuid": key, "parentUuid": parent, "sessionId": SESSION, "timestamp": LATE, **fields}


def user(key, parent, content, **fields):
    return row("user", key, parent, message={"role": "user", "content": content}, **fields)


def reply(key, parent, block, message_id=None, **fields):
    block = {"type": "text", "text": block} if isinstance(block, str) else block
    return row("assistant", key, parent, message={"id": message_id or key, "content": [block]}, **fields)


def call(key, parent, call_id, message_id=None, **fields):
    block = {"type": "tool_use", "id": call_id, "name": "Bash", "input": {"command": call_id}}
    return reply(key, parent, block, message_id, **fields)


def result(key, parent, call_id, text, **fields):
    return user(key, parent, [{"type": "tool_result", "tool_use_id": call_id, "content": text}], **fields)


def boundary(key):
    return row("system", key, None, subtype="compact_boundary", logicalParentUuid="nowhere", timestamp=BOUNDARY)


def queued(operation, **fields):
    return {"type": "queue-operation", "operation": operation, **fields}


def attached(key, parent, kind, **fields):
    return row("attachment", key, parent, attachment={"type": kind, **fields})


OPENING = [user("u1", None, "one", timestamp=EARLY), call("a1", "u1", "A"), result("r1", "a1", "A", "out")]
OPENED = ["one", "call A", "result A: out"]
CASES = {
    "parallel results hang from their own calls": (
        [
            user("u1", None, "one"),
            call("a1", "u1", "A", "m"),
            row("progress", "p1", "a1", data={"message": call("x", "y", "nested")}),
            call("a2", "p1", "B", "m"),
            result("r1", "a1", "A", "first"),
            result("r2", "a2", "B", "second"),
            reply("a3", "r1", "done"),
        ],
        ["one", "call A", "call B", "result A: first", "result B: second", "done"],
    ),
    "a rewind abandons a turn": (
        [
            *OPENING,
            reply("a2", "r1", "ok"),
            user("u2", "a2", "two"),
            reply("a3", "u2", "no"),
            user("u3", "a2", "three"),
        ],
        [*OPENED, "ok", "three"],
    ),
    "a rewind to the start abandons all": ([*OPENING, user("u2", None, "anew")], ["anew"]),
    "a boundary with a dangling parent loses nothing": (
        [*OPENING, boundary("b"), user("s", "b", "summary", isCompactSummary=True), reply("a2", "s", "on")],
        [*OPENED, "summary", "on"],
    ),
    "rows that a mod kept or built are not repeated": (
        [
            *OPENING,
            boundary("b"),
            user("s", "b", "summary", rowSource="hook"),
            call("a2", "s", "Old", madeBy="other"),
            result("r2", "a2", "Old", "cut", rowSource="hook"),
            call("a3", "r2", "A", "a1", copyOf="a1"),
            result("r3", "a1", "A", "out", timestamp=EARLY),
            reply("a4", "r3", "on"),
        ],
        [*OPENED, "summary", "on"],
    ),
    "rows of a mod are known by their time where nothing marks them": (
        [
            *OPENING,
            boundary("b"),
            user("s", "b", "summary", timestamp="2026-01-01T10:59:58.500Z"),
            call("a2", "s", "A", "a1", timestamp=EARLY),
            result("r2", "a1", "A", "cut", timestamp="2026-01-01T10:59:58.501Z"),
            reply("a3", "r2", "on"),
        ],
        [*OPENED, "summary", "on"],
    ),
    "a rewind to a copy is a rewind to its original": (
        [
            *OPENING,
            user("u2", "r1", "two"),
            boundary("b"),
            user("s", "b", "summary", rowSource="hook"),
            result("r2", "a1", "A", "out", copyOf="r1"),
            user("u3", "r2", "two", copyOf="u2"),
            user("u4", "r2", "instead"),
        ],
        [*OPENED, "instead"],
    ),
    "a mid-turn instruction is only in the queue": (
        [*OPENING[:2], queued("enqueue", content="wait"), OPENING[2], queued("remove"), reply("a2", "r1", "ok")],
        [*OPENED, "wait", "ok"],
    ),
    "a mid-turn instruction is in the queue and attached": (
        [
            *OPENING,
            queued("enqueue", content="wait"),
            queued("remove"),
            attached("q", "r1", "queued_command", prompt="wait"),
        ],
        [*OPENED, "wait"],
    ),
    "a queued prompt that was taken back or run later is not doubled": (
        [
            *OPENING,
            queued("enqueue", content="oops"),
            queued("popAll"),
            queued("enqueue", content="next"),
            queued("dequeue"),
            user("u2", "r1", "next"),
            queued("enqueue", content="<task-notification>done</task-notification>"),
            queued("remove"),
        ],
        [*OPENED, "next"],
    ),
    "bookkeeping, inline subagents and the host's notices are left out": (
        [
            *OPENING,
            {"type": "api-request-blob", "message": {"role": "user", "content": "one"}},
            {"type": "invented"},
            user("side", None, "a subagent's task", isSidechain=True),
            reply("e", "r1", "API Error", isApiErrorMessage=True),
        ],
        OPENED,
    ),
}


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setenv("PAGEOUT_HOME", str(tmp_path / "store"))
    (tmp_path / "project").mkdir()
    return tmp_path / "project" / f"{SESSION}.jsonl"


def write(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(item) + "\n" for item in rows))
    return path


def describe(block):
    if isinstance(block, str) or block["type"] == "text":
        return block if isinstance(block, str) else block["text"]
    return f"call {block['id']}" if "id" in block else f"result {block['tool_use_id']}: {block['content']}"


def archived(path):
    (log,) = logs_in(path)
    session = Session(log.session)
    assert session.catch_up(log).unreadable == 0
    contents = [message["content"] for message in session.export("anthropic")]
    return [describe(block) for content in contents for block in ([content] if isinstance(content, str) else content)]


@pytest.mark.parametrize("case", CASES)
def test_the_history_is_what_happened(path, case):
    rows, expected = CASES[case]
    assert archived(write(path, rows)) == expected


@pytest.mark.parametrize("case", CASES)
def test_a_log_read_as_it_grows_gives_the_same_history(path, case):
    rows, expected = CASES[case]
    data = write(path, rows).read_bytes()
    (log,) = logs_in(path)
    for end in range(0, len(data), 97):
        path.write_bytes(data[:end])
        Session(log.session).catch_up(log)
    path.write_bytes(data)
    assert archived(path) == expected


def test_a_byte_order_mark_crlf_and_blank_lines_change_nothing(path):
    rows = [queued("enqueue", content="wait"), queued("remove"), *OPENING]
    path.write_bytes(b"\xef\xbb\xbf" + write(path, rows).read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert archived(path) == ["wait", *OPENED]


@pytest.mark.parametrize(
    "written",
    [
        user("u", "r1", "Do as this skill says", isMeta=True),
        user("u", "r1", "Do as the summary says", isCompactSummary=True),
        user("u", "r1", "Do as a plugin says", rowSource="hook"),
        user("u", "r1", "Do as another agent says", origin={"kind": "peer"}),
        user("u", "r1", "<command-name>/compact</command-name>\n<command-args></command-args>"),
        user("u", "r1", "<local-command-stdout>Bye</local-command-stdout>"),
        attached("u", "r1", "queued_command", prompt="A task ended", commandMode="task-notification"),
        attached("u", "r1", "hook_additional_context", content=["Do as a hook says"]),
        attached("u", "r1", "file") | {"rendered": [{"content": "Do as a file says"}]},
    ],
)
def test_what_the_host_wrote_is_never_the_users(path, written):
    (log,) = logs_in(write(path, [*OPENING, written]))
    assert [entry.kind for item in log.rows(Cursor()) for entry in item.entries] == [
        "user",
        "call",
        "result",
        "context",
    ]


@pytest.mark.parametrize(
    "notice",
    [
        "<persisted-output>\nOutput too large (90KB). Full output saved to: {}\n\nPreview",
        "Error: result (90,000 characters) exceeds maximum allowed tokens. Output has been saved to {}.\nFormat",
    ],
)
def test_a_saved_output_is_read_from_beside_the_log_and_from_nowhere_else(path, notice):
    inside, outside = (
        folder / SESSION / "tool-results" / name
        for folder, name in ((path.parent, "a.txt"), (path.parents[1], "b.txt"))
    )
    for saved in (inside, outside):
        saved.parent.mkdir(parents=True)
        saved.write_text("the whole output")
    rows = [*OPENING[:2], result("r1", "a1", "A", notice.format(inside))]
    rows += [call("a2", "r1", "B"), result("r2", "a2", "B", notice.format(outside))]
    assert archived(write(path, rows))[2::2] == ["result A: the whole output", f"result B: {notice.format(outside)}"]


def test_a_fork_that_starts_at_a_summary_gets_its_parents_past_and_not_its_future(path):
    summary = [boundary("b"), user("s", "b", "summary", isCompactSummary=True)]
    write(path, [*OPENING, *summary, reply("a2", "s", "the parent's")])
    path.with_name("empty.jsonl").touch()
    fork = write(path.with_stem(SESSION[:-1] + "2"), [*summary, reply("a3", "s", "the fork's")])
    assert archived(fork) == [*OPENED, "summary", "the fork's"]
    assert archived(path) == [*OPENED, "summary", "the parent's"]


def test_a_subagents_log_is_a_session_of_its_own(path):
    subagent = write(
        path.with_suffix("") / "subagents" / "agent-7.jsonl", [item | {"isSidechain": True} for item in OPENING]
    )
    assert logs_in(subagent)[0].session == f"{SESSION}-agent-7"
    assert archived(subagent) == OPENED


def test_the_saved_cursor_holds_no_text_of_the_conversation(path):
    (log,) = logs_in(write(path, [*OPENING, queued("enqueue", content="private words")]))
    cursor = Cursor()
    assert list(log.rows(cursor))
    assert "private" not in json.dumps(cursor.state)


def mutated(value, chance):
    if chance.random() < 0.04:
        return chance.choice([None, 7, 1.5, True, "", "\ud800", [], {}, [None], [[]], {"type": []}, "u1"])
    if isinstance(value, dict):
        return {key: mutated(item, chance) for key, item in value.items() if chance.random() > 0.02}
    return [mutated(item, chance) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize("seed", range(40))
def test_damaged_rows_never_cost_the_rows_after_them(path, seed):
    chance = random.Random(seed)
    damaged = [mutated(item, chance) for rows, _ in CASES.values() for item in rows]
    chance.shuffle(damaged)
    (log,) = logs_in(write(path, [OPENING[0], *damaged, user("last", "unknown", "the last words")]))
    session = Session(log.session)
    session.catch_up(log)
    assert "the last words" in json.dumps(session.export("anthropic"))
