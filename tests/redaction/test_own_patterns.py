"""The user's own patterns hold at every door, and changing them costs no history."""

import json

import pytest

from pageout import Session
from pageout.hosts import requests
from pageout.redaction import scanning
from pageout.redaction.secret import Secret
from support.histories import busywork, checkpoint_of, filler, step, stored_bytes, user
from support.scripted_api import ScriptedApi

BADGE = "BADGE-4471"
PATTERN = r"BADGE-\d{4}"


def test_a_pattern_holds_at_every_door(shell, own_store):
    shell.pageout("config", "secret_patterns", PATTERN)
    work = Session("work")
    context = [user(f"Enter with {BADGE}."), *step("open", {"with": BADGE}, f"{BADGE} is in")]
    for _ in range(2):
        context = work.compact(context + busywork(10), budget_tokens=4_000, notes=f"Used {BADGE}").messages
    work.checkpoint_write([BADGE], f"Return {BADGE}", title=BADGE)
    shell.pageout("pin", f"Never lend {BADGE}.")
    requests.leave(work, {"focus": BADGE})

    assert f"Enter with {BADGE}." in checkpoint_of(context)
    assert "po:1" in [hit.ref for hit in work.search(BADGE).hits]
    assert BADGE.encode() not in stored_bytes(own_store)


def test_a_pattern_can_name_the_secret_part_and_belongs_to_its_own_store(shell, tmp_path):
    shell.pageout("config", "secret_patterns", r"""['door code (?P<secret>\d+)', 'redacted|custom']""")
    redacted = Session().redact("The door code 5512 works.")
    assert redacted.startswith("The door code [redacted custom #")
    assert Session().redact(redacted) == redacted
    assert Session(home=tmp_path / "other").redact("The door code 5512 works.") == "The door code 5512 works."


@pytest.mark.parametrize(
    ("value", "cause"),
    [("BADGE-(", "is no regular expression"), ("x*", "matches the empty text"), ("['a', 1]", "must be a list")],
)
def test_a_bad_pattern_is_refused_with_its_cause(shell, value, cause):
    refusal = shell.pageout("config", "secret_patterns", value, check=False)
    assert cause in refusal.stderr
    assert Session().settings.secret_patterns == ()


def use(own_store, patterns):
    own_store.mkdir(exist_ok=True)
    (own_store / "config.toml").write_text(f"secret_patterns = {json.dumps(patterns)}")
    return Session("work")


def mentions():
    return step("Read", {"file_path": "/doors.txt", "as": BADGE}, f"{BADGE} opens it\n{filler('door', 30)}")


@pytest.mark.parametrize("compacts", [False, True])
@pytest.mark.parametrize(("before", "after"), [([], [PATTERN]), ([PATTERN], [])], ids=["added", "removed"])
def test_a_history_goes_on_where_it_was_when_the_patterns_change(own_store, before, after, compacts):
    history = [user(f"Enter with {BADGE}."), *mentions(), *busywork(10), *mentions()]
    context = use(own_store, before).compact(history, budget_tokens=4_000 if compacts else 90_000).messages
    assert (context != history) == compacts

    work, more = use(own_store, after), busywork(10)
    context = work.compact(context + more, budget_tokens=4_000).messages

    assert len(work.export()) == len(history + more)
    assert work.sessions()[0].entry_count == len(history + more)
    assert "Enter with " in checkpoint_of(context)


def test_text_that_an_earlier_release_took_for_a_key_is_archived_whole_when_it_is_sent_again(own_store, monkeypatch):
    output = "-----BEGIN PRIVATE KEY----- is checked in keys.py"
    history = [user("Go."), *step("Bash", {"command": "grep"}, output), *busywork(2)]
    with monkeypatch.context() as earlier:
        earlier.setattr(
            scanning, "_known_secrets", lambda text: [Secret(27, len(text), "private-key")] * (text == output)
        )
        assert "keys.py" not in json.dumps(archived(use(own_store, [PATTERN]), history))
    assert archived(use(own_store, []), history) == history


def archived(session, history):
    session.compact(history)
    return session.export()


def test_a_turn_that_is_sent_again_with_another_password_is_a_new_turn(work):
    for password in ("Vq83nRt5Lw", "Hm27cYd9Ks"):
        turn = f"Use DB_PASSWORD={password} today."
        context = work.compact([user(turn), *busywork(10)], budget_tokens=4_000).messages
        assert turn in checkpoint_of(context)


def test_a_pattern_holds_for_what_the_summariser_is_sent(own_store, monkeypatch):
    history = [user(f"Enter with {BADGE}."), *mentions(), *busywork(12)]
    with ScriptedApi() as api:
        monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
        monkeypatch.setenv("PAGEOUT_SUMMARISER_BASE_URL", api.url)
        monkeypatch.setenv("PAGEOUT_SUMMARISER", "true")
        api.queue("The door was opened.")
        use(own_store, [PATTERN]).compact(history, budget_tokens=6_000, focus=f"who holds {BADGE}")
        sent = json.dumps([request.body for request in api.requests])
    assert "who holds [redacted custom #" in sent
    assert "] opens it" in sent
    assert BADGE not in sent


@pytest.fixture
def log(shell):
    """A host's log, which `preview` and `replay` take into a store of their own."""
    history = [user(f"Enter with {BADGE}."), *mentions(), *busywork(20)]
    rows, parent = [], None
    for number, message in enumerate(history):
        row = {"type": message["role"], "sessionId": "doors", "uuid": f"u{number}", "parentUuid": parent}
        rows.append(json.dumps(row | {"message": message}))
        parent = row["uuid"]
    path = shell.project / "doors.jsonl"
    path.write_text("\n".join(rows) + "\n")
    return str(path)


def test_a_pattern_holds_in_a_preview(shell, log):
    arguments = "preview", log, "--budget", "4000", "--json"
    assert BADGE in shell.pageout(*arguments).stdout
    shell.pageout("config", "secret_patterns", PATTERN)
    shown = shell.pageout(*arguments).stdout
    assert "Enter with [redacted custom #" in shown
    assert BADGE not in shown


def test_a_pattern_holds_in_the_report_of_a_replay(shell, log, tmp_path):
    shell.pageout("config", "secret_patterns", PATTERN)
    report = tmp_path / "replay.html"
    shell.pageout("replay", log, "--trigger", "8000", "--budget", "4000", "--report", str(report))
    assert "Enter with [redacted custom #" in report.read_text()
    assert BADGE not in report.read_text()
