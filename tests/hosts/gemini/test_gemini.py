"""The real Gemini CLI after `pageout install gemini`, judged by the requests that its model receives."""

import pytest

from support.gemini_route import GEMINI_ROUTES
from support.other_hosts import Gemini
from support.scenario import FACT, write_logs
from support.scripted_api import Call, Reply, ScriptedApi

pytestmark = pytest.mark.host

last_result = Gemini.last_result
SEARCH = {"query": "replica heron"}
SUMMARY = "<state_snapshot>Logs were read.</state_snapshot>"


@pytest.fixture
def gemini(tmp_path):
    with ScriptedApi(routes=GEMINI_ROUTES, aside=lambda request: None if ":stream" in request.path else SUMMARY) as api:
        yield Gemini(tmp_path, api).install()


def read(name):
    return Reply(calls=[Gemini.read(name)])


def call(tool, **arguments):
    return Reply(calls=[Gemini.tool(tool, **arguments)])


def test_checkpoints_and_search_work_also_after_geminis_own_compression(gemini):
    names = write_logs(gemini.project, 3)
    *_, written, told = gemini.say(
        "Read the first log.",
        read(names[0]),
        call("checkpoint_write", completed=["Milestone one"], next_action="Report"),
        call("compact"),
        "Read.",
    )
    assert gemini.session in last_result(written)
    assert "No context was freed" in last_result(told)

    full = Reply("Read.", input_tokens=900_000)
    gemini.say("Read the others.", *map(read, names[1:]), full, resume=gemini.session)
    gemini.write(gemini.project / ".gemini" / "settings.json", '{"model": {"compressionThreshold": 0.001}}')
    compressed, found, resumed = gemini.say(
        "Go on.", call("transcript_search", **SEARCH), call("checkpoint_read"), "Done.", resume=gemini.session
    )
    assert SUMMARY in compressed.text
    assert FACT not in compressed.text
    assert FACT in last_result(found)
    assert "Milestone one" in last_result(resumed)


def test_a_subagent_and_a_second_session_never_see_the_first_ones_history(gemini):
    *_, in_subagent, _, in_parent = gemini.say(
        f"Remember that {FACT}.",
        Reply(calls=[Call("invoke_agent", {"agent_name": "generalist", "prompt": "The spare replica heron is 7777."})]),
        call("transcript_search", **SEARCH),
        Reply(calls=[Call("complete_task", {"result": {"response": "Nothing."}})]),
        call("transcript_search", **SEARCH),
        "Done.",
    )
    assert "7777" in last_result(in_subagent)
    assert "6439" not in in_subagent.text
    assert FACT in last_result(in_parent)

    _, own, wider = gemini.say(
        "Hello.", call("transcript_search", **SEARCH), call("transcript_search", **SEARCH, scope="project"), "Done."
    )
    assert "6439" not in own.text
    assert FACT in last_result(wider)
