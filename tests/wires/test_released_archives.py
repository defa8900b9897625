"""Sessions that release 0.1.0 archived go on, also where a block is now read differently."""

import json
from pathlib import Path

import pytest

from pageout import Session
from support.histories import archived, assistant, checkpoint_of, filler, user

ARCHIVES = json.loads(Path(__file__).with_name("archived_by_0.1.0.json").read_text())


def resume(name, store):
    path = store / "transcripts" / ARCHIVES[name]["file"]
    path.parent.mkdir(parents=True)
    path.write_bytes(ARCHIVES[name]["records"].encode())
    return Session(name), ARCHIVES[name]["messages"]


@pytest.mark.parametrize("name", ARCHIVES)
def test_a_history_is_recognised(own_store, name):
    session, history = resume(name, own_store)
    before = archived(own_store)
    session.compact(history)
    assert archived(own_store) == before


@pytest.mark.parametrize("name", ARCHIVES)
def test_a_session_goes_on_with_its_history_and_its_note(own_store, name):
    session, history = resume(name, own_store)
    wire = "openai-responses" if any("type" in message for message in history) else "anthropic"
    history = [*history, assistant(filler("talk", 400)), user("Next.")]
    messages = session.compact(history, budget_tokens=2_000).messages
    assert session.export(wire) == history
    assert "The cause is the stale lock." in checkpoint_of(messages)
