"""Whole checkpoints and whole tool replies. After a change that is meant, run `pytest --inline-snapshot=fix`."""

import json

import pytest
from inline_snapshot import external_file, register_format_alias

from support.histories import checkpoint_of, sample

register_format_alias(".md", ".txt")


@pytest.fixture
def messages():
    return sample()["messages"]


def test_the_first_checkpoint_of_a_whole_session(work, messages):
    result = work.compact(messages, budget_tokens=16_000)
    assert checkpoint_of(result.messages) == external_file("snapshots/checkpoint-first.md")


def test_a_small_checkpoint_after_many_compactions_and_a_note(work, messages):
    context = messages[:1]
    for start in range(1, 121, 20):
        if start == 61:
            work.checkpoint_write(["Models are moved"], "Move the queries", rules=["Run the linter before a commit"])
        context = work.compact(context + messages[start : start + 20], budget_tokens=4_000).messages
    assert checkpoint_of(context) == external_file("snapshots/checkpoint-later.md")


def test_the_checkpoint_for_a_host_that_takes_only_text(work, messages):
    work.compact(messages, trigger_tokens=1_000_000)
    assert work.handoff(9_900) == external_file("snapshots/checkpoint-handoff.md")


def test_the_list_of_tools(server):
    assert json.dumps(server.request("tools/list"), indent=1) == external_file("snapshots/tools.txt")


def test_the_reply_of_each_tool(server, messages):
    calls = [
        ("prune_preview", {"messages": messages[:61], "budget_tokens": 6_000}),
        ("compact", {"messages": messages[:61], "budget_tokens": 6_000}),
        ("compact", {"notes": "The models are moved."}),
        ("checkpoint_write", {"title": "Models", "completed": ["Models are moved"], "next_action": "Move the queries"}),
        ("checkpoint_read", {}),
        ("transcript_search", {"query": "replica port", "limit": 3}),
        ("transcript_search", {"ref": "po:1-3"}),
    ]
    replies = [f"===== {tool}\n{server.text(tool, session='work', **arguments)}\n" for tool, arguments in calls]
    assert "\n".join(replies) == external_file("snapshots/replies.txt")
