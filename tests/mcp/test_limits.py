"""Hostile sizes and shapes, under a cap on memory and on processor time."""

import json
import sys

import pytest

from pageout import limits
from support.histories import assistant, batch, user
from support.stdio import Server, ToolFailed

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")


@pytest.fixture
def capped(own_store):
    import resource

    with Server(own_store) as server:
        resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (1_500 * 2**20,) * 2)
        resource.prlimit(server.process.pid, resource.RLIMIT_CPU, (60, 60))
        yield server


def nested(depth):
    value = "deep"
    for _ in range(depth):
        value = [value]
    return value


def test_input_past_a_limit_is_refused_with_the_limit(capped):
    refusals = [
        ("compact", {"messages": [user("x" * limits.REQUEST_BYTES)]}, "at most 128 MB"),
        ("compact", {"messages": [user("x" * (limits.ENTRY_CHARS + 1))]}, "more than 33,554,432 characters"),
        ("compact", {"messages": batch([("f", {"a": nested(limits.NESTING + 5)}, "")])}, "nested more than 100"),
        ("compact", {"messages": [user("x") | {"extra": nested(limits.NESTING + 5)}]}, "nested more than 100"),
        ("compact", {"messages": [user([{"type": "x", "a": nested(600)}])]}, "nested more than 100"),
        ("compact", {"keep": ["po:1-999999999999"]}, "at most 1,000 entries"),
        ("compact", {"notes": "x" * (limits.NOTE_CHARS + 1)}, "at most 100,000"),
        ("checkpoint_write", {"completed": ["x" * 1_000] * 101, "next_action": "x"}, "at most 100,000"),
        ("transcript_search", {"query": "x" * (limits.QUERY_CHARS + 1)}, "at most 2,000"),
        ("transcript_search", {"query": "x", "session": "x" * 201}, "1 to 200"),
    ]
    for tool, arguments, cause in refusals:
        with pytest.raises(ToolFailed, match=cause):
            capped.call(tool, **arguments)
    assert capped.compact([user("Still up.")])["status"] == "unchanged"


# Each is the start of something that a pattern looks for. Quadratic work on 200,000 characters would pass the cap.
UNITS = [
    *"aA1_/.-`<>?'\\é中",
    *["a/", "a.", "a_", "aB", "a1", "po:", "sk-", "eyJ", "://", "://a:", "TOKEN=", "PASSWORD="],
    *[" ", "\n", "\t1", "cd ", "> a", "sed ", "never ", "i ", "error ", "Bearer ", "exit code ", "1 ", "pageout"],
    *["<system-reminder>", "<skill></skill>", "<ide_a", "</pageout-checkpoint", "[redacted a", "*** Begin Patch"],
    "-----BEGIN PRIVATE" + " KEY-----",
    "*** Update File: a\n",
]


@pytest.mark.slow
def test_no_pattern_takes_more_than_linear_time_on_a_long_line(capped):
    for number, unit in enumerate(UNITS):
        line = unit * (200_000 // len(unit))
        calls = [
            ("Bash", {"command": line}, line),
            ("Read", {"file_path": line}, line),
            ("Write", {"path": "a", "content": line}, line),
        ]
        history = [
            user(f"Go {line}"),
            *batch(calls, say=f"So {line}", error=True),
            assistant("Done."),
            user(f"Now {line}"),
        ]
        session = f"unit-{number}"
        assert capped.compact(history, session=session, budget_tokens=1_500)["tokens_after"] <= 1_500, json.dumps(unit)
        reply = capped.text("transcript_search", session=session, query=f"Go {line}"[:1_500], limit=1_000)
        assert len(reply) <= limits.REPLY_CHARS + 500
