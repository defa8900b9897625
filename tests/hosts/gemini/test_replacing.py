"""The real Gemini CLI after `pageout install gemini --replace-history`, judged by what its model receives."""

import pytest

from pageout.conversation.refs import CHECKPOINT_OPENING
from support.gemini_route import GEMINI_ROUTES
from support.other_hosts import Gemini
from support.replacing import PAST_TRIGGER, TASK, calls, check_that_history_is_replaced, lines_lost
from support.scenario import FACT, RULE, write_logs
from support.scripted_api import Call, ScriptedApi

pytestmark = pytest.mark.host

FLAG = "--replace-history"
SUMMARY = "<state_snapshot>Logs were read.</state_snapshot>"


@pytest.fixture
def gemini(tmp_path):
    with ScriptedApi(routes=GEMINI_ROUTES, aside=lambda request: None if ":stream" in request.path else SUMMARY) as api:
        yield Gemini(tmp_path, api)


def test_the_history_is_replaced_on_request_and_at_the_trigger(gemini):
    gemini.install(FLAG)
    check_that_history_is_replaced(gemini, [calls(gemini.tool("compact", wait_for_previous=True))])


def test_what_gemini_puts_back_after_its_own_compression_is_there_after_pageouts(gemini):
    gemini.write(gemini.project / "GEMINI.md", "Indent with tabs.")
    gemini.write(gemini.config.with_name("skills") / "zed" / "SKILL.md", "---\nname: zed\ndescription: Zeds\n---\nZed.")
    reads = calls(*map(gemini.read, write_logs(gemini.project, 2)))
    gemini.say(RULE, reads, "Read.")
    compress_now = gemini.project / ".gemini" / "settings.json"
    gemini.write(compress_now, '{"model": {"compressionThreshold": 0.001}}')
    [own] = gemini.say("Go on.", "Done.", resume=gemini.session)
    assert all(words in own.text for words in (SUMMARY, "Indent with tabs.", "Zeds"))

    gemini.install(FLAG)
    gemini.write(compress_now, "{}")
    _, ours = gemini.say(RULE, calls(gemini.tool("compact")), "Done.")
    assert CHECKPOINT_OPENING in ours.text
    assert CHECKPOINT_OPENING not in gemini.last_run.stdout + gemini.last_run.stderr
    # The rest is the summary, and the end of the history as it was.
    put_back = own.body["contents"][0]["parts"][0]
    assert lines_lost([own.body["systemInstruction"], own.body["tools"], put_back], ours.body) == set()


def test_a_subagent_is_never_stopped_and_is_told_that_it_cannot_compact(gemini):
    gemini.install(FLAG)
    [name] = write_logs(gemini.project, 1)
    *_, told, after = gemini.say(
        TASK,
        calls(gemini.read(name)),
        calls(Call("invoke_agent", {"agent_name": "generalist", "prompt": "Look."}), input_tokens=PAST_TRIGGER),
        calls(gemini.tool("compact")),
        calls(Call("complete_task", {"result": {"response": "Seven herons."}})),
        "Done.",
    )
    assert "No context was freed" in gemini.last_result(told)
    assert all(words in after.text for words in (CHECKPOINT_OPENING, TASK, "Seven herons."))


def test_the_history_stays_when_the_store_is_broken(gemini):
    gemini.install(FLAG)
    gemini.break_store()
    [name] = write_logs(gemini.project, 1)
    *_, after = gemini.say(TASK, calls(gemini.read(name)), calls(gemini.read(name), input_tokens=PAST_TRIGGER), "Done.")
    assert all(words in after.text for words in (TASK, FACT))
