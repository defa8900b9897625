"""A password is carried through compactions in the context, never on disk, and never in another one's place."""

import json

import pytest

from pageout import Session
from pageout.redaction.placeholders import redact
from support.histories import busywork, checkpoint_of, step, stored_bytes, user

PASSWORD = "Vq83nRt5Lw"


def twin_of(password):
    """Another password with the same placeholder."""
    candidates = (f"Zk{number:04}pXw" for number in range(10_000))
    return next(twin for twin in candidates if redact(f"DB_PASSWORD={twin}") == redact(f"DB_PASSWORD={password}"))


def test_a_short_password_is_carried_in_the_context_and_reaches_no_file(work, own_store):
    request = f'Log in with password: "{PASSWORD}" and check the orders.'
    context = [user(request), *step("login", {"user": "ana", "password": PASSWORD}, "Error: locked", error=True)]
    for _ in range(3):
        context = work.compact(context + busywork(10), budget_tokens=4_000).messages
        assert request in checkpoint_of(context)
    assert PASSWORD.encode() not in stored_bytes(own_store)


def test_two_passwords_with_one_tag_each_keep_their_own_place(work):
    turns = [f"Staging has DB_PASSWORD={PASSWORD} for now.", f"Production has DB_PASSWORD={twin_of(PASSWORD)} today."]
    context = [user(turns[0]), *busywork(2), user(turns[1])]
    for _ in range(2):
        context = work.compact(context + busywork(10), budget_tokens=4_000).messages
        assert all(turn in checkpoint_of(context) for turn in turns)


@pytest.mark.parametrize("frame", ["DB_PASSWORD={}", "Staging has DB_PASSWORD={} for now."])
def test_a_password_that_is_gone_is_not_replaced_by_its_twin(work, frame):
    old = f"Staging has DB_PASSWORD={PASSWORD} for now."
    twin = twin_of(PASSWORD)
    work.compact([user(old), *busywork(2)])
    context = [user(work.handoff(9_000)), *step("Bash", {"command": "cat env"}, frame.format(twin)), *busywork(10)]
    checkpoint = checkpoint_of(work.compact(context, budget_tokens=4_000).messages)
    assert redact(old) in checkpoint


@pytest.mark.parametrize(
    "arguments",
    [
        {"password": PASSWORD},
        {"env": [{"name": "DB_PASSWORD", "value": PASSWORD}]},
        {"Parameters": [{"ParameterKey": "DbPassword", "ParameterValue": PASSWORD}]},
        {"argv": ["psql", "--password", PASSWORD]},
        {"env": [["DB_PASSWORD", PASSWORD]]},
        {"headers": {"Authorization": f"Token {PASSWORD}"}},
        {"body": json.dumps({"password": PASSWORD})},
        {"password": f'a"{PASSWORD}'},
        {"password": 48213377},
    ],
)
def test_a_label_in_another_json_string_counts(work, own_store, arguments):
    work.compact([user("Go."), *step("deploy", arguments, "ok")])
    call = {"id": "c", "type": "function", "function": {"name": "deploy", "arguments": json.dumps(arguments)}}
    chat = Session("chat")
    chat.compact([user("Go."), {"role": "assistant", "tool_calls": [call]}])

    assert PASSWORD.encode() not in stored_bytes(own_store)
    assert b"48213377" not in stored_bytes(own_store)
    assert work.export()[1]["content"][0]["input"].keys() == arguments.keys()
    assert (
        json.loads(chat.export("openai-chat")[1]["tool_calls"][0]["function"]["arguments"]).keys() == arguments.keys()
    )
