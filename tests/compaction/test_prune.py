"""`mode: prune`."""

import pytest

from support.histories import blocks, busywork, filler, step, user
from support.validity import anthropic_fault


def test_prune_turns_only_old_results_into_receipts(work):
    failing = step("Bash", {"command": "pytest -q"}, filler("test") + "\nExit code: 1")
    history = [
        user("Go."),
        *step("Read", {"file_path": "/src/app.py"}, filler("app"), say="Reading."),
        *failing,
        *busywork(4),
    ]
    messages = work.compact(history, mode="prune").messages
    assert [block["content"] for block in blocks(messages, "tool_result")[:2]] == [
        "[pageout po:4 Read /src/app.py; 60 lines]",
        "[pageout po:6 Bash pytest -q; failed (exit 1); 61 lines]",
    ]
    assert [m for i, m in enumerate(messages) if i not in (2, 4)] == [
        m for i, m in enumerate(history) if i not in (2, 4)
    ]
    assert anthropic_fault(messages) is None
    assert work.read("po:4").text == filler("app")


def test_prune_never_cuts_unread_results_or_text_just_paged_in(work):
    paged = step("mcp__pageout__transcript_search", {"ref": "po:3"}, filler("paged"))
    history = [user("Go."), *busywork(2), *paged, *busywork(3)]
    messages = work.compact(history, mode="prune", keep_steps=0).messages
    assert messages[6] == paged[1]
    assert messages[-1] == history[-1]
    assert messages[-3] != history[-3]


@pytest.mark.parametrize("ref", ["po:2", "po:3"], ids=["call", "result"])
def test_prune_leaves_whole_what_keep_names(work, ref):
    history = [user("Go."), *busywork(8)]
    messages = work.compact(history, mode="prune", keep=[ref]).messages
    assert messages[2] == history[2]
    assert messages[4] != history[4]
