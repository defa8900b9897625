"""The user's words that reach the model as a tool's result: answers to its questions, and reasons for a refusal."""

import json
import re
from typing import Any, NamedTuple

from pageout.conversation.entry import Entry, strings

# Whole names only: `ask_docs` asks no person.
_ASKS_THE_USER = re.compile(
    r"(?:.*(?:__|[.:/]))?(?:(?:ask|request|prompt|get)_?(?:the_)?(?:user|human|followup)(?:_?(?:questions?|input))?"
    r"|ask_?questions?|questions?|clarify|human)"
)
# Only a result's very start counts, which is the host's: further down, a tool may print anything.
_REFUSAL = re.compile(
    r"\s{0,9}(?:Error: )?(?:The user doesn't want to proceed|(?:The )?tool use was rejected"
    r"|(?:The )?[Uu]ser (?:has )?(?:denied|rejected|declined|refused)"
    r"|[\w ]{0,40}(?:[Rr]ejected|[Dd]enied|[Dd]eclined) by (?:the )?user)"
)
_REASON_FOLLOWS = re.compile(r"the user said:\s*|\A[^\n:]{0,200}(?<!Error):\s+|\b(?:[Rr]eason|[Ff]eedback):\s+")
_HOST_ADDITION = re.compile(r"\s*<system-reminder>.*", re.DOTALL)
_CLOSING_ADVICE = re.compile(r"\. You can now continue with [^\"]{0,80}\Z")


class Answer(NamedTuple):
    question: str
    words: str
    """What the user typed or picked."""
    meaning: str = ""
    """How the model had described the option that was picked."""


def asks_the_user(tool: str) -> bool:
    return _ASKS_THE_USER.fullmatch(tool.lower()) is not None


def is_refusal(result: Entry) -> bool:
    """Whether the user stopped the call. Some wire formats have no error flag, so none is required of them."""
    lacks_error_flag = result.role == "tool"
    return (result.failed or lacks_error_flag) and _REFUSAL.match(result.text) is not None


def reason_for_refusal(result: Entry) -> str:
    found = _REASON_FOLLOWS.search(result.text)
    if not found:
        return ""
    return _HOST_ADDITION.sub("", result.text[found.end() :]).strip()


def holds_users_words(tool: str, result: Entry) -> bool:
    """Whether a result of this tool is something that the user said."""
    if is_refusal(result):
        return bool(reason_for_refusal(result))
    return asks_the_user(tool) and not result.failed


def answers_to(arguments: Any, result: Entry) -> list[Answer]:
    """Each question of a call with its answer. A reply of an unknown form is one answer to all of them."""
    questions = _questions(arguments)
    text = _CLOSING_ADVICE.sub("", _HOST_ADDITION.sub("", result.text)).strip()
    replies = _replies_in_json(questions, text) or _replies_in_quotes(questions, text)
    if not replies:
        return [Answer(" ".join(map(_wording, questions)) + _options(questions, text), text)]
    answers = []
    for index, words in replies.items():
        answers.append(Answer(_wording(questions[index]), words, _meaning(questions[index], words)))
    return answers


def _questions(arguments: Any) -> list[dict[str, Any]]:
    match arguments:
        case {"questions": list(questions)}:
            return list(map(_as_question, questions))
    return [_as_question(arguments)]


def _as_question(value: Any) -> dict[str, Any]:
    if isinstance(value, dict):
        return value
    return {"question": str(value)}


def _wording(question: dict[str, Any]) -> str:
    return str(question.get("question") or next(strings(question), ""))


def _replies_in_json(questions: list[dict[str, Any]], text: str) -> dict[int, str]:
    """As Codex and Gemini CLI give them: by each question's id or position."""
    try:
        given = json.loads(text)["answers"].items()
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return {}
    places: dict[str, int] = {}
    for index, question in enumerate(questions):
        places |= dict.fromkeys([str(index), str(question.get("id")), _wording(question)], index)
    if any(key not in places for key, _ in given):
        return {}
    return {places[key]: ", ".join(strings(value)) for key, value in given}


def _replies_in_quotes(questions: list[dict[str, Any]], text: str) -> dict[int, str]:
    """As Claude Code and OpenCode give them: "question"="answer", with nothing escaped."""
    replies = {}
    for index in reversed(range(len(questions))):
        before, found, reply = text.rpartition(f'"{_wording(questions[index])}"="')
        if found:
            replies[index] = reply.rstrip(", ").removesuffix('"')
            text = before
    if '"="' in text:
        return {}
    return dict(reversed(replies.items()))


def _meaning(question: dict[str, Any], words: str) -> str:
    options = question.get("options")
    if not isinstance(options, list):
        return ""
    for option in options:
        if isinstance(option, dict) and option.get("label") == words:
            return str(option.get("description") or "")
    return ""


def _options(questions: list[dict[str, Any]], reply: str) -> str:
    """A reply such as "2" means nothing without them."""
    options = list(strings([question.get("options") or question.get("choices") for question in questions]))
    if not options or reply in options:
        return ""
    return f" Options: {' / '.join(options)}"
