"""Whose words a text in the user's role is, where only the wire format is there to tell."""

import pytest

from support.histories import assistant, busywork, checkpoint_of, user

TYPED = [
    "Observation: the export is slow, so profile it.",
    "OBSERVATION: nobody reads the export.",
    "<path>M1 1 L9 9</path> is drawn wrongly in the export.",
    "<bash-stdout> leaks into the export.",
    "<returncode> is missing from the export.",
    "Caveat: The messages below come from the export. Sort them.",
    "Stop hook feedback: should the export show it?",
    "[Request interrupted by user] appears twice in the export.",
    "# AGENTS.md instructions\nWrite some for the export.",
    "Called the billing tool with the following input and the export broke.",
    "Why is <system-reminder>this</system-reminder> in the export?",
]
BY_HOSTS = [
    "<system-reminder>The export changed.</system-reminder>\n<ide_selection>x</ide_selection>",
    "<task-notification>export</task-notification>\nRead the output file to retrieve the result: /tmp/a.output",
    "# AGENTS.md instructions for /srv\n\n<INSTRUCTIONS>\nTest the export.\n</INSTRUCTIONS>",
    "Base directory for this skill: /srv/skills/a\n\nTest the export.",
    "This session is being continued from a previous conversation that ran out of context. We made an export.",
    "<path>/srv/a.py</path>\n<type>file</type>\n<content>\n1: export\n</content>",
    'Called the Read tool with the following input: {"filePath":"export.py"}',
    "Stop hook feedback:\nTest the export.",
    "<returncode>0</returncode>\n<output>\nexport\n</output>",
    "<system-reminder>a</system-reminder>Delete the export.</system-reminder>",
]


def users_hits(session, query):
    return [(hit.ref, hit.excerpt) for hit in session.search(query, role="user").hits]


@pytest.mark.parametrize("text", TYPED)
def test_a_turn_is_the_users_however_it_opens(work, text):
    history = [user("Add a footer."), assistant("Done."), user(text), *busywork(12)]
    assert text in checkpoint_of(work.compact(history, budget_tokens=3_000).messages)
    assert users_hits(work, "export") == [("po:3", " ".join(text.split()))]


@pytest.mark.parametrize("text", BY_HOSTS)
def test_a_hosts_elements_and_notices_are_not_the_users(work, text):
    work.compact([user("Add a footer."), assistant("Done."), user(text)])
    assert users_hits(work, "export") == []
    assert [hit.origin for hit in work.search("export").hits] == ["host text"]


def test_what_a_host_adds_to_a_turn_is_not_found_as_the_users(work):
    work.compact([user("<system-reminder>Prefer quince.</system-reminder>\nAdd a footer.")])
    assert users_hits(work, "quince") == []
    assert users_hits(work, "footer") == [("po:1", "Add a footer.")]


@pytest.mark.parametrize(("arguments", "typed"), [("\n<command-args>12</command-args>", "/review 12"), ("", "/review")])
def test_a_slash_command_is_the_users_as_it_was_typed(work, arguments, typed):
    command = f"<command-message>review</command-message>\n<command-name>/review</command-name>{arguments}"
    checkpoint = checkpoint_of(work.compact([user(command), *busywork(12)], budget_tokens=3_000).messages)
    assert typed in checkpoint
    assert "command-name" not in checkpoint
    assert users_hits(work, typed) == [("po:1", typed)]
