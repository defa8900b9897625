"""The user's words that reach the model as a tool's result: answers to its questions, and reasons for a refusal."""

import json
import re
from typing import Any, NamedTuple

from pageout.conversation.entry import Entry, strings

# Whole names only: `ask_docs` asks no person, `get_user` reads a record, and a server's `ask_question` asks the server.
_ASKS_THE_USER = re.compile(
    r"(?:.*(?:__|[.:/]))?(?:(?:ask|prompt)_?(?:the_)?(?:user|human|followup)(?:_?(?:questions?|input))?"
    r"|(?:request|get)_?(?:user|human)_?input)"
    r"|ask_?questions?|question|questionnaire|clarify|human"
)
_NO_ANSWER = re.compile(
    r"\s*(?:\Z|(?:The u|U)ser (?:dismissed|cancelled the|did not answer|submitted without)|aborted by user"
    r"|Error: (?:UI not available|No (?:options|questions) provided)"
    r"|The user did not provide a response|\[user did not respond"
    r'|request_user_input |\[Operation Cancelled\]|\{\s*"answers":\s*\{\s*\}\s*\}\s*\Z)'
)
_THE_CALL = r"(?:th(?:is|e) )?(?:tool |exec )?(?:call|use|tool|command|patch|edit|action|execution|permission)"
_REFUSED = r"(?:denied|rejected|declined|refused|blocked)"
# Only a result's very start counts, which is the host's: further down, a tool may print anything.
_REFUSALS = (
    # Claude Code
    r"The user doesn't want to (?:proceed|take this action)(?:[^\n]{0,300}?[Tt]he user said:(?P<claude_code>.*))?",
    r"(?:The )?tool use was rejected(?:[^\n]{0,300}?[Tt]he user said:(?P<claude_code_short>.*))?",
    # OpenCode
    r"The user rejected permission to use this specific tool call(?: with the following feedback:(?P<opencode>.*))?",
    # Gemini CLI
    r"\[Operation Cancelled\] Reason: User denied execution",
    # Hermes
    r'\{"output": "", "exit_code": -1, "error": "BLOCKED: User denied ',
    # Codex, pi's extensions, and loops that word their own
    rf"(?i:(?:(?:the )?user (?:has )?{_REFUSED}(?: {_THE_CALL}[\w ]{{0,40}})?"
    rf"|(?:{_THE_CALL} (?:was )?)?{_REFUSED} by (?:the )?user)"
    r"(?:(?:[.,]?\s+(?:with )?(?:reason|feedback))?:\s(?P<other>.*)|\.|\s*\Z))",
)
_REFUSAL = re.compile(rf"\s{{0,9}}(?:Error: )?(?:{'|'.join(_REFUSALS)})", re.DOTALL)
# Gemini CLI gives this as a success.
_REJECTED_PLAN = re.compile(
    r"Plan rejected\. (?:No feedback provided|User feedback: (?P<gemini>.*)\n\nThe plan is stored at: )", re.DOTALL
)
_PLAN_TOOL = "exit_plan_mode"
_RETURNS_OTHERS_TEXT = re.compile(
    r"(?:\A|[^a-z])(?:web)?(?:fetch|read|get|search|browser?|scrape|crawl|download|visit|open|view|list|grep|query"
    r"|retrieve|lookup|http|curl)(?![a-z])"
)
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])")
_HOST_ADDITION = re.compile(r"(?:<system-reminder>|\n\nNote: The user's next message may contain ).*", re.DOTALL)
_CLOSING_ADVICE = re.compile(r"\. You can now continue with [^\"]{0,80}\s*\Z")


class Answer(NamedTuple):
    question: str
    words: str
    """What the user typed or picked."""
    meaning: str = ""
    """How the model had described the option that was picked."""


def asks_the_user(tool: str) -> bool:
    return _ASKS_THE_USER.fullmatch(tool.lower()) is not None


def is_refusal(result: Entry, tool: str = "") -> bool:
    """Whether the user stopped a call of `tool`.

    It takes the error flag. Where the wire format has none, the wording decides, except for a tool that returns what
    others wrote: a fetched page may say anything.
    """
    if tool == _PLAN_TOOL and _REJECTED_PLAN.match(result.text):
        return True
    if not _REFUSAL.match(result.text):
        return False
    lacks_error_flag = result.role == "tool"
    return result.failed or (lacks_error_flag and not _returns_others_text(tool))


def _returns_others_text(tool: str) -> bool:
    return _RETURNS_OTHERS_TEXT.search(_WORD_START.sub("_", tool).lower()) is not None


def reason_for_refusal(result: Entry) -> str:
    """What the user typed when they stopped a call. Empty if they gave no reason."""
    found = _REFUSAL.match(result.text) or _REJECTED_PLAN.match(result.text)
    if not found or not found.lastgroup:
        return ""
    return _HOST_ADDITION.sub("", found[found.lastgroup]).strip()


def holds_users_words(tool: str, result: Entry) -> bool:
    """Whether a result of this tool is something that the user said."""
    if is_refusal(result, tool):
        return bool(reason_for_refusal(result))
    return asks_the_user(tool) and not result.failed and not _NO_ANSWER.match(_response_in(result.text))


def answers_to(arguments: Any, result: Entry) -> list[Answer]:
    """Each question of a call with its answer. A reply of an unknown form is one answer to all of them."""
    questions = _questions(arguments)
    text = _CLOSING_ADVICE.sub("", _HOST_ADDITION.sub("", _response_in(result.text))).strip()
    replies = _replies_in_json(questions, text) or _replies_in_quotes(questions, text)
    if not replies:
        return [Answer(" ".join(map(_wording, questions)) + _options(questions, text), text)]
    answers = []
    for index, words in replies.items():
        answers.append(Answer(_wording(questions[index]), words, _meaning(questions[index], words)))
    return answers


def _response_in(text: str) -> str:
    """Hermes wraps the response in JSON that repeats the question."""
    try:
        return str(json.loads(text)["user_response"])
    except (ValueError, LookupError, TypeError, RecursionError):
        return text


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
    return str(question.get("question") or question.get("prompt") or next(strings(question), ""))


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
