"""The hooks that replace Gemini CLI's history, run as the host runs them, on logs in its format."""

import json
import sys

import pytest

from pageout.conversation.refs import CHECKPOINT_OPENING
from pageout.session import Session
from support.host_logs import GEMINI_HEADER, append, gemini_reply, gemini_user

TASK = "Fix Vec<Batch>."
MAIN_AGENT = {"messages": [{"role": "user", "content": "<session_context>\n</session_context>"}]}
IMAGE = {"inlineData": {"mimeType": "image/png", "data": "AAAA"}}


def reply(tokens):
    return gemini_reply(f"reply-{tokens}", f"Step at {tokens}.", tokens={"input": tokens})


@pytest.fixture
def log(user):
    path = user.home / ".gemini" / "tmp" / "p" / "chats" / "session-2027-01-02T10-00-fa1b2c3d.jsonl"
    path.parent.mkdir(parents=True)
    return append(path, GEMINI_HEADER, gemini_user("u", TASK), reply(10_000))


def payload(log, **fields):
    return json.dumps({"session_id": "gemini-1", "transcript_path": str(log), "llm_request": MAIN_AGENT, **fields})


def hook(user, event, log, **fields):
    return json.loads(user.pageout("hook", "gemini", event, stdin=payload(log, **fields)).stdout)


def cleared(user, log):
    """The prompt that the hooks give at the trigger, and the file that Gemini CLI then starts."""
    append(log, reply(150_000))
    assert hook(user, "BeforeModel", log)["decision"] == "deny"
    prompt = hook(user, "AfterAgent", log)["reason"]
    return prompt, append(log.with_name("session-2027-01-02T10-00-1-fa1b2c3d.jsonl"), GEMINI_HEADER)


def test_with_nothing_due_the_hook_of_every_model_call_loads_no_store(user, log):
    append(log, reply(100_000))
    command = [sys.executable, "-X", "importtime", "-m", "pageout", "hook", "gemini", "BeforeModel"]
    done = user.run(command, stdin=payload(log))
    assert json.loads(done.stdout) == {}
    assert "pageout.hosts.gemini.timing" in done.stderr
    assert "pageout.session" not in done.stderr


def test_a_turn_that_ended_by_itself_is_left_alone(user, log):
    append(log, reply(150_000))
    assert hook(user, "AfterAgent", log) == {}


def test_with_auto_compact_off_or_an_unseen_image_the_call_goes_out(user, log):
    append(log, reply(150_000), gemini_user("look", "Look.", IMAGE))
    assert hook(user, "BeforeModel", log) == {}
    append(log, reply(151_000))
    user.env["PAGEOUT_AUTO_COMPACT"] = "false"
    assert hook(user, "BeforeModel", log) == {}


def test_if_the_second_hook_never_runs_the_agent_is_not_stopped_again_and_again(user, log):
    append(log, reply(150_000))
    assert hook(user, "BeforeModel", log)["decision"] == "deny"
    assert hook(user, "BeforeModel", log) == {}
    append(log, reply(151_000))
    assert hook(user, "BeforeModel", log) == {}
    assert hook(user, "AfterAgent", log) == {}
    append(log, reply(171_000))
    assert hook(user, "BeforeModel", log)["decision"] == "deny"


def test_if_no_checkpoint_can_be_stored_the_agent_carries_on_with_its_history(user, log):
    append(log, reply(150_000))
    hook(user, "BeforeModel", log)
    [archive] = user.store.glob("transcripts/*.jsonl")
    archive.with_suffix(".checkpoints").write_text("not a folder")
    answer = hook(user, "AfterAgent", log)
    assert answer["decision"] == "deny"
    assert "hookSpecificOutput" not in answer
    assert hook(user, "BeforeModel", log) == {}


def test_if_another_hook_stopped_the_agent_after_the_clear_the_next_prompt_gets_the_checkpoint(user, log):
    _, next_log = cleared(user, log)
    added = hook(user, "BeforeAgent", next_log, prompt="Go on.")["hookSpecificOutput"]["additionalContext"]
    assert TASK in added
    assert hook(user, "BeforeAgent", next_log, prompt="Go on.") == {}


def test_reading_an_earlier_file_again_does_not_take_the_session_back(user, log):
    prompt, next_log = cleared(user, log)
    append(next_log, gemini_user("again", prompt), reply(12_000))
    user.pageout("import", next_log)
    user.pageout("import", log)
    assert "Step at 12000." in user.pageout("export", "gemini-1").stdout


def test_the_files_of_one_session_are_one_history_also_when_imported_into_another_store(user, log):
    prompt, next_log = cleared(user, log)
    assert hook(user, "BeforeAgent", next_log, prompt=prompt) == {}
    append(next_log, gemini_user("again", prompt, displayContent=[{"text": TASK}]), reply(12_000))
    for store in (user.store, user.home / "other"):
        user.env["PAGEOUT_HOME"] = str(store)
        user.pageout("import", "gemini")
        history = Session("gemini-1", home=store).export()
        said = [str(message) for message in history if CHECKPOINT_OPENING not in str(message)]
        assert sum(TASK in text for text in said) == 1
        assert "Step at 12000." in said[-1]
        assert Session("gemini-1", home=store).search("Batch").hits
