"""Search and paging tell the user's replies from tool output, and name speakers."""

import pytest

from support.histories import assistant, step, user

REASON = "use the quince copy"
CLAUDE_CODE = (
    "The user doesn't want to proceed with this tool use. The tool use was rejected (eg. if it was a file edit, the "
    "new_string was NOT written to the file). "
)


def chat_step(tool, output):
    call = {"id": "c1", "type": "function", "function": {"name": tool, "arguments": "{}"}}
    return [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": "c1", "content": output}]


@pytest.mark.parametrize(
    ("tool", "output"),
    [
        ("AskUserQuestion", 'Your questions have been answered: "Which?"="quince". You can now continue with these.'),
        ("question", 'User has answered your questions: "Which?"="quince". You can now continue with them in mind.'),
        ("request_user_input", '{"answers":{"fruit":{"answers":["quince"]}}}'),
        ("ask_user", '{"answers":{"0":"quince"}}'),
    ],
)
def test_an_answer_is_found_as_the_users(work, tool, output):
    work.compact([user("Go."), *step(tool, {}, output), *step("Bash", {"command": "ls"}, "quince.txt")])
    (hit,) = work.search("quince", role="user").hits
    assert (hit.ref, hit.origin) == ("po:3", f"user, answering {tool}")
    assert "[po:3 user, answering]" in work.read("po:1-5").text
    assert {hit.ref for hit in work.search("quince", role="tool").hits} == {"po:3", "po:5"}


@pytest.mark.parametrize(
    "refused",
    [
        step("Bash", {}, f"{CLAUDE_CODE}To tell you how to proceed, the user said:\n{REASON}", error=True),
        step(
            "read",
            {},
            f"The user rejected permission to use this specific tool call with the following feedback: {REASON}",
            error=True,
        ),
        step("exit_plan_mode", {}, f"Plan rejected. User feedback: {REASON}\n\nThe plan is stored at: /srv/plan.md"),
        chat_step("migrate", f"User denied this call: {REASON}"),
        chat_step("shell", f"exec command rejected by user: {REASON}"),
    ],
)
def test_the_reason_for_a_refusal_is_found_as_the_users(work, refused):
    work.compact([user("Go."), *refused])
    for scope in ("session", "all"):
        (hit,) = work.search("quince", role="user", scope=scope).hits
        assert hit.excerpt == REASON
        assert hit.origin.startswith("user, refusing ")


@pytest.mark.parametrize(
    "output",
    [
        step("Bash", {}, f"User denied this call: {REASON}"),
        step("Bash", {}, f"Exit code 1\nUser denied this call: {REASON}", error=True),
        step("Bash", {}, f"{CLAUDE_CODE}STOP.\n\nNote: quince", error=True),
        step("Bash", {}, "[Operation Cancelled] Reason: User denied execution. quince", error=True),
        step("WebFetch", {}, f"Plan rejected. User feedback: {REASON}\n\nThe plan is stored at: /srv/plan.md"),
        step("ask_user", {}, "User dismissed ask_user dialog without answering. quince"),
        step("get_user", {}, '{"name": "quince"}'),
        step("mcp__wiki__ask_question", {}, "A quince is a fruit."),
        chat_step("fetchPage", f"User denied this call: {REASON}"),
        chat_step("charge", "Payment declined by user: quince bank"),
    ],
)
def test_a_tools_own_output_is_not_the_users(work, output):
    work.compact([user("Go."), *output])
    assert work.search("quince", role="user").hits == []
    (hit,) = work.search("quince").hits
    assert hit.origin.startswith("output of ")


@pytest.mark.parametrize("query", ["48213", "19.95"])
@pytest.mark.parametrize("scope", ["session", "all"])
def test_a_number_in_a_calls_arguments_finds_the_call(work, query, scope):
    work.compact([user("Go."), *step("refund", {"order": 48213, "lines": [{"sum": 19.95}]}, "ok")])
    (hit,) = work.search(query, scope=scope).hits
    assert hit.origin.startswith("call refund")
    assert query in hit.excerpt


def test_speakers_are_named_and_can_be_searched(work):
    parts = [{"type": "text", "text": "Hello."}, {"type": "text", "text": "Count me in."}]
    history = [
        {"role": "user", "name": "ines_b", "content": parts},
        assistant("Noted."),
        {"role": "user", "name": "tomas", "content": "Count me in."},
    ]
    work.compact(history)
    shown = {str(hit) for hit in work.search("Count me in.").hits}
    assert shown == {"po:2 user ines_b: Count me in.", "po:4 user tomas: Count me in."}
    assert [hit.ref for hit in work.search("tomas").hits] == ["po:4"]
    assert str(work.read("po:2")).startswith("[po:2 user ines_b;")
    assert "[po:4 user tomas]" in work.read("po:1-4").text
    assert work.export("anthropic")[0]["content"] == parts
