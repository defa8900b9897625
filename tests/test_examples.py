"""The files in examples/, run as they are against a scripted model."""

import itertools
import sys
from pathlib import Path

import pytest

from support.frameworks import environment_for
from support.histories import checkpoint_of, filler, text_of
from support.real_hosts import Sandbox
from support.responses_route import RESPONSES_ROUTES
from support.scripted_api import Call, Reply, ScriptedApi
from support.strict_api import StrictApi
from support.validity import responses_fault

EXAMPLES = Path(__file__).parents[1] / "examples"
RULE = "Never edit the files."


def script(steps):
    """Reads a file each step. Calls `compact` at step 6, and at the end searches for what step 1 saw."""
    special = {
        6: Call("compact", {"notes": "Five files read."}),
        steps - 1: Call("transcript_search", {"query": "file1x row 33"}),
    }
    calls = (special.get(n) or Call("read_file", {"path": f"{n}.txt"}) for n in range(1, steps))
    return [*(Reply(calls=[call], thinking="Next.") for call in calls), "All read."]


def run(example, api, steps, tmp_path, key="messages"):
    sandbox = Sandbox(tmp_path, **environment_for(api))
    for n in range(steps):
        (sandbox.project / f"{n}.txt").write_text(filler(f"file{n}x", 100))
    assert sandbox.run([sys.executable, str(EXAMPLES / example), f"Read every file. {RULE}"]).stdout == "All read.\n"

    sent = [request.body[key] for request in api.turns]
    shrank = [n for n, (before, after) in enumerate(itertools.pairwise(sent), 1) if after[: len(before)] != before]
    assert len(sent) == steps
    assert shrank[0] == 6
    assert 1 < len(shrank) < steps / 3
    assert all(RULE in text_of(messages) for messages in sent)
    assert "Five files read." in checkpoint_of(sent[-1])
    assert "file1x row 33 holds" not in text_of(sent[-2])
    assert "file1x row 33 holds" in text_of(sent[-1][-1])
    return sent


@pytest.mark.parametrize(
    ("example", "steps"),
    [
        ("anthropic_loop.py", 80),
        ("mcp_loop.py", 30),
        ("anthropic_tool_runner.py", 30),
        pytest.param("langchain_agent.py", 30, marks=pytest.mark.slow),
        pytest.param("pydantic_ai_agent.py", 30, marks=pytest.mark.slow),
    ],
)
def test_an_anthropic_loop_runs_with_no_rejected_request(tmp_path, example, steps):
    with StrictApi(script(steps), limit=14_200) as api:
        run(example, api, steps, tmp_path)
    assert api.rejected == []


@pytest.mark.parametrize("example", ["openai_loop.py", pytest.param("openai_agents_agent.py", marks=pytest.mark.slow)])
def test_an_openai_loop_keeps_reasoning_with_its_calls(tmp_path, example):
    with ScriptedApi(script(30), RESPONSES_ROUTES) as api:
        sent = run(example, api, 30, tmp_path, "input")
    originals = [item for items in sent[1:] for item in items[-3:]]
    assert [responses_fault(items, originals) for items in sent] == [None] * 30


@pytest.mark.parametrize("example", ["anthropic_loop.py", "openai_loop.py"])
def test_adding_pageout_takes_five_lines(example):
    code = (EXAMPLES / example).read_text().split('"""')[2].splitlines()
    assert len([line for line in code if "Pageout" in line or "pageout" in line]) == 5


def test_the_quick_start_finds_a_dropped_fact_again(shell):
    shown = shell.run([sys.executable, str(EXAMPLES / "quickstart.py")]).stdout
    assert "It is no longer in the context" in shown
    assert "listens on port 6439" in shown
