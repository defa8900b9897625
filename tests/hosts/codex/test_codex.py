"""The real Codex after `pageout install codex` and /hooks, judged by the requests that its model receives."""

import json
import sys

import pytest

from support.other_hosts import Codex
from support.responses_route import RESPONSES_ROUTES
from support.scenario import FACT, RULE, write_logs
from support.scripted_api import Call, Reply, ScriptedApi

pytestmark = pytest.mark.host

SUMMARY = "A summary that forgets the rule."
last_result = Codex.last_result
SEARCH = {"query": "replica heron"}
CONTEXT_IS_FULL = Reply(calls=[Call("exec_command", {"cmd": "true"})], input_tokens=250_000)


@pytest.fixture
def api():
    with ScriptedApi(routes=RESPONSES_ROUTES) as api:
        yield api


def read(name):
    return Reply(calls=[Codex.read(name)])


def call(tool, **arguments):
    return Reply(calls=[Codex.tool(tool, **arguments)])


def test_the_checkpoint_is_put_back_after_each_of_codexs_compactions(tmp_path, api):
    codex = Codex(tmp_path, api, CODEX_HOME=str(tmp_path / "elsewhere")).install().trust_hooks()
    assert codex.pageout("doctor", "codex").stdout.split() == ["codex", "ok"]
    [name] = write_logs(codex.project, 1)
    first, _, _, previewed, told, _, after, found = codex.say(
        f"Read the log. {RULE}",
        read(name),
        call("checkpoint_write", completed=["Milestone one"], next_action="Report"),
        call("prune_preview"),
        call("compact"),
        CONTEXT_IS_FULL,
        SUMMARY,
        call("transcript_search", **SEARCH),
        "Done.",
    )
    offered = next(tool for tool in first.body["tools"] if tool.get("name") == "mcp__pageout")
    assert len(offered["tools"]) == 5
    assert codex.session in last_result(previewed)
    assert "No context was freed" in last_result(told)
    assert SUMMARY in after.text
    assert FACT not in after.text
    checkpoint = json.dumps(after.body["input"][-1])
    assert all(words in checkpoint for words in (RULE, "Milestone one", name, codex.session))
    assert FACT in last_result(found)

    *_, again, found = codex.say(
        "Go on.", CONTEXT_IS_FULL, SUMMARY, call("transcript_search", **SEARCH), "Done.", resume=codex.session
    )
    assert all(words in json.dumps(again.body["input"][-1]) for words in (RULE, "Milestone one", "Go on."))
    assert FACT in last_result(found)


def test_in_code_mode_the_tools_that_write_need_no_approval_and_find_the_log(tmp_path, api):
    def script(tool, **arguments):
        return Reply(calls=[Call("exec", f"text(await tools.mcp__pageout__{tool}({json.dumps(arguments)}))")])

    codex = Codex(tmp_path, api, model="gpt-6.3-astra", sandbox="read-only").install()
    first, written, found = codex.say(
        f"Remember that {FACT}.",
        script("checkpoint_write", completed=["Milestone one"], next_action="Report"),
        script("transcript_search", **SEARCH),
        "Done.",
    )
    assert "mcp__pageout__transcript_search" in first.text
    assert "cp-1" in last_result(written)
    assert FACT in last_result(found)
    assert codex.session in last_result(found)


def test_other_threads_and_forks_see_only_their_own_history(tmp_path, api):
    codex = Codex(tmp_path, api).install()
    codex.say(f"Remember that {FACT}.", call("checkpoint_read"), "Noted.")
    parent = codex.session

    _, forked = codex.say(
        "The spare replica heron is on 7777.", call("transcript_search", **SEARCH), "Ok.", fork=parent
    )
    assert codex.session != parent
    assert all(port in last_result(forked) for port in ("6439", "7777"))

    _, resumed = codex.say("Go on.", call("transcript_search", **SEARCH), "Ok.", resume=parent)
    assert "6439" in last_result(resumed)
    assert "7777" not in resumed.text

    _, own, named = codex.say(
        "Hello.", call("transcript_search", **SEARCH), call("transcript_search", **SEARCH, session=parent), "Ok."
    )
    assert "6439" not in own.text
    assert "6439" in last_result(named)


def test_when_pageout_fails_codex_compacts_by_itself(tmp_path, api):
    codex = Codex(tmp_path, api).install().trust_hooks()
    codex.break_store()
    *_, after, refused = codex.say("Work.", CONTEXT_IS_FULL, SUMMARY, call("checkpoint_read"), "Done.")
    assert SUMMARY in json.dumps(after.body["input"][-1])
    assert "cannot be used" in last_result(refused)


def test_a_subagent_searches_only_its_own_history(tmp_path, api):
    codex = Codex(tmp_path, api).install()
    codex.configure("[features]\n", "[features]\nmulti_agent_v2 = true\n")
    [name] = write_logs(codex.project, 1, "the spare replica heron is on 7777")
    own_steps = [read(name), CONTEXT_IS_FULL, SUMMARY, call("transcript_search", **SEARCH), "Found."]
    own_requests = []

    def subagent(request):
        if request.headers["thread-id"] != api.requests[0].headers["thread-id"]:
            own_requests.append(request)
            return own_steps[len(own_requests) - 1]
        return None

    api.aside = subagent
    task = {"task_name": "look", "message": "Look around.", "fork_turns": "none"}
    *_, in_parent = codex.say(
        f"Remember that {FACT}.",
        Reply(calls=[Call("collaboration.spawn_agent", task)]),
        Reply(calls=[Call("collaboration.wait_agent", {"timeout_ms": 200_000})]),
        call("transcript_search", **SEARCH),
        "Done.",
    )
    assert "7777" in last_result(own_requests[-1])
    assert not any("port 6439" in request.text for request in own_requests)
    assert own_requests[0].headers["thread-id"] in last_result(own_requests[-1])
    assert FACT in last_result(in_parent)
    assert "on 7777" not in in_parent.text


def test_the_first_request_has_the_tools_even_when_the_server_is_slow_to_start(tmp_path, api):
    codex = Codex(tmp_path, api).install()
    slow = tmp_path / "slow-python"
    slow.write_text(f'#!/bin/sh\nsleep 1.5\nexec "{sys.executable}" "$@"\n')
    slow.chmod(0o700)
    codex.configure(sys.executable, str(slow))
    [first] = codex.say("Hello.", "Hello.")
    assert "mcp__pageout" in [tool.get("name") for tool in first.body["tools"]]
