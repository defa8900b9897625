"""Questions and refusals in the words of pi's example extensions and of Hermes."""

import json

import pytest

from pageout.heuristics.answers import Answer, answers_to, holds_users_words, is_refusal
from pageout.logs import blocks
from pageout.wires.openai_chat import OPENAI_CHAT


def hermes_result(**fields):
    [result] = OPENAI_CHAT.split([{"role": "tool", "tool_call_id": "1", "content": json.dumps(fields)}])
    return result


@pytest.mark.parametrize(
    ("text", "is_an_answer"),
    [
        ("User wrote: use teal", True),
        ("User selected: 2. Blue", True),
        ("User cancelled the selection", False),
        ("Error: UI not available (running in non-interactive mode)", False),
        ("Error: No options provided", False),
    ],
)
def test_pis_question_holds_the_users_words_only_when_they_answered(text, is_an_answer):
    assert holds_users_words("question", blocks.result("1", text)) is is_an_answer


def test_pis_questionnaire_is_quoted_by_its_prompt():
    asked = {"questions": [{"id": "colour", "prompt": "Which colour?"}]}
    [answer] = answers_to(asked, blocks.result("1", "Q1: user wrote: teal"))
    assert answer.question == "Which colour?"


def test_only_a_block_by_the_user_is_a_refusal():
    assert is_refusal(blocks.result("1", "Blocked by user", failed=True), "bash")
    assert not is_refusal(blocks.result("1", "Tool execution was blocked", failed=True), "bash")
    assert is_refusal(hermes_result(output="", exit_code=-1, error="BLOCKED: User denied this command."), "terminal")
    assert not is_refusal(hermes_result(output="BLOCKED: User denied this command.", exit_code=0), "terminal")


def test_hermess_clarify_gives_the_response_alone():
    asked = {"question": "Which colour?", "choices": ["red", "teal"]}
    result = hermes_result(question="Which colour?", choices_offered=["red", "teal"], user_response="teal")
    assert answers_to(asked, result) == [Answer("Which colour?", "teal")]
    for silence in ("The user did not provide a response within the time limit.", "[user did not respond within 5m]"):
        assert not holds_users_words("clarify", hermes_result(question="Which colour?", user_response=silence))
