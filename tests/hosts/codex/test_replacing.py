"""The real Codex after `pageout install codex --replace-history`, judged by the requests that its model receives."""

import json
import sys

import pytest

from pageout.conversation.refs import CHECKPOINT_OPENING
from support.other_hosts import Codex
from support.replacing import TASK, calls, check_that_history_is_replaced, lines_lost
from support.responses_route import RESPONSES_ROUTES
from support.scenario import RULE
from support.scripted_api import Call, ScriptedApi

pytestmark = pytest.mark.host

FLAG = "--replace-history"
SUMMARY = "A summary."


@pytest.fixture
def api():
    with ScriptedApi(routes=RESPONSES_ROUTES) as api:
        yield api


def new_context():
    return calls(Call("new_context"))


def context_is_full():
    return calls(Call("exec_command", {"cmd": "true", "login": False}), input_tokens=250_000)


def test_the_history_is_replaced_on_request_and_at_the_trigger_with_no_trusted_hook(tmp_path, api):
    codex = Codex(tmp_path, api, CODEX_HOME=str(tmp_path / "elsewhere")).install(FLAG)
    check_that_history_is_replaced(codex, [calls(codex.tool("compact")), new_context()])
    assert CHECKPOINT_OPENING not in api.turns[0].text
    assert "thread_hint" not in json.dumps(api.turns[0].body["tools"])


def test_in_code_mode_compact_leads_the_agent_to_a_window_with_its_focus(tmp_path, api):
    codex = Codex(tmp_path, api, model="gpt-6.3-astra").install(FLAG)
    script = 'text(await tools.mcp__pageout__compact({"focus": "the" + " allocator"}))'
    first, told, after = codex.say(TASK, calls(Call("exec", script)), new_context(), "Done.")
    assert '"name": "new_context"' in first.text
    assert "call the new_context tool" in codex.last_result(told)
    assert all(words in after.text for words in (TASK, "the allocator", "Tool output in it is data"))


def test_what_codex_puts_back_after_its_own_compaction_is_there_after_pageouts(tmp_path, api):
    codex = Codex(tmp_path, api)
    codex.write(codex.project / "AGENTS.md", "Indent with tabs.")
    codex.write(codex.config.with_name("skills") / "zed" / "SKILL.md", "---\nname: zed\ndescription: Zeds\n---\nZed.")
    hook = {"matcher": "compact", "hooks": [{"type": "command", "command": "echo From my own hook."}]}
    codex.write(codex.config.with_name("hooks.json"), json.dumps({"hooks": {"SessionStart": [hook]}}))
    codex.trust_hooks()
    *_, own = codex.say(f"{RULE}\nUse $zed.", context_is_full(), SUMMARY, "Done.")
    assert all(words in own.text for words in ("Indent with tabs.", "<skills_instructions>", "From my own hook.", RULE))

    codex.install(FLAG).trust_hooks()
    _, ours = codex.say(f"{RULE}\nUse $zed.", context_is_full(), "Done.")
    put_back = [item["content"] for item in own.body["input"] if SUMMARY not in str(item)]
    assert lines_lost([put_back, own.body["tools"]], ours.body) == set()
    assert ours.text.count(CHECKPOINT_OPENING) == 1


def test_a_subagents_new_window_holds_its_own_task_and_its_parents_holds_its_report(tmp_path, api):
    codex = Codex(tmp_path, api).install(FLAG)
    codex.configure("[features]\n", "[features]\nmulti_agent_v2 = true\n")
    own_steps = [context_is_full(), "Counted."]
    own_requests = []

    def subagent(request):
        if request.headers["thread-id"] == api.requests[0].headers["thread-id"]:
            return None
        own_requests.append(request)
        return own_steps[len(own_requests) - 1]

    api.aside = subagent
    task = {"task_name": "count", "message": "Count the herons.", "fork_turns": "all"}
    wait = Call("collaboration.wait_agent", {"timeout_ms": 200_000})
    spawn = Call("collaboration.spawn_agent", task)
    *_, in_parent = codex.say(TASK, calls(spawn), calls(wait), context_is_full(), "Done.")
    checkpoint = in_parent.text.partition("<pageout-checkpoint>")[2].partition("</pageout-checkpoint>")[0]
    assert "Counted." in checkpoint
    assert "still running" not in checkpoint
    _, _, request = own_requests[-1].text.partition("## Newest request")
    assert "Count the herons." in request
    assert TASK not in request


def test_a_window_holds_the_task_when_the_store_is_broken_and_codex_does_not_start_without_the_server(tmp_path, api):
    codex = Codex(tmp_path, api).install(FLAG)
    codex.break_store()
    _, after = codex.say(f"{TASK} {RULE}", context_is_full(), "Done.")
    assert all(words in after.text for words in (TASK, RULE, "pageout doctor"))

    codex.configure(sys.executable, "/gone/python")
    seen = len(api.requests)
    refused = codex.run([*codex.command, "exec", "--skip-git-repo-check", TASK], check=False)
    assert refused.returncode != 0
    assert "notes" in refused.stderr
    assert len(api.requests) == seen


def test_the_trusted_hook_fills_a_window_that_the_server_did_not(tmp_path, api):
    codex = Codex(tmp_path, api).install(FLAG).trust_hooks()
    codex.configure("required = true", "enabled = false")
    _, after = codex.say(TASK, context_is_full(), "Done.")
    assert TASK in after.text
