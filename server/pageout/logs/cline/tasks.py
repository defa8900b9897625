"""Read a task of Cline's older editor extension: `api_conversation_history.json`.

It looks like Anthropic messages, but a call may be XML in the model's text, and its result is text in the user's role.
The user's own words are in elements such as `<task>`, which count only where Cline writes them.
"""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pageout.conversation.entry import Entry, Message, strings
from pageout.errors import BadInput
from pageout.logs import blocks
from pageout.logs.chain import Chain
from pageout.logs.days import set_day
from pageout.logs.documents import read_document
from pageout.logs.log import Cursor, Log, Row, rows_or_skip
from pageout.logs.sample import Sample
from pageout.wires.content import read_content

FILE_NAME = "api_conversation_history.json"
_SHOWN_FILE_NAME = "ui_messages.json"

# The tools by which the model speaks to the user, each with the argument that holds its words.
_SPEAKING_TOOLS = {"attempt_completion": "result", "plan_mode_respond": "response", "plan_mode_response": "response"}
_QUESTION_TOOL = "ask_followup_question"
_TOOLS_OF_OTHERS_TEXT = ("read_file", "web_fetch", "web_search", "use_mcp_tool", "access_mcp_resource")
_OTHER_TOOLS = (
    "execute_command|write_to_file|replace_in_file|apply_patch|search_files|list_files|list_code_definition_names"
    "|browser_action|new_task|condense|summarize_task|use_skill|use_subagents|load_mcp_documentation"
)
_TOOLS = "|".join([*_SPEAKING_TOOLS, _QUESTION_TOOL, *_TOOLS_OF_OTHERS_TEXT, _OTHER_TOOLS])
_XML_CALL = re.compile(rf"<({_TOOLS})>\s*(?=<)(.*?)(?:</\1>|\Z)", re.DOTALL)
_XML_ARGUMENT = re.compile(r"<(\w{1,40})>(.*?)(?:</\1>|\Z)", re.DOTALL)

_THINKING = re.compile(r"\s*<thinking>(.*?)</thinking>", re.DOTALL)

_RESULT_HEADING = re.compile(r"\[(?P<tool>\w+)(?:[ :].*?)?\] Result:\n?", re.DOTALL)
_DENIAL = "The user denied this operation"
_FAILURES = (_DENIAL, "The tool execution failed", "[YOLO MODE: User input is not available")
# Cline repeats these with almost every message.
_REMINDERS = ("# task_progress ", "# TODO LIST UPDATE REQUIRED")
_RESUMPTION = "[TASK RESUMPTION]"
_USERS_ELEMENT = re.compile(r"<(task|feedback|answer|user_message)>\n?(?P<words>.*?)(?:\n?</\1>|\Z)", re.DOTALL)
# How the blocks open that Cline writes around the user's words.
_AROUND_USERS_WORDS = (
    "<task>",
    "<feedback>",
    "<user_message>",
    "<explicit_instructions",
    _RESUMPTION,
    "The user provided the following feedback:",
    "The user has provided feedback",
    "You seem to be having trouble proceeding",
    "New instructions for task continuation:",
    "New message to respond to with plan_mode_respond",
)
_ENVIRONMENT = "<environment_details>"
_WORKING_FOLDER = re.compile(r"^# Current Working Directory \((.+)\) Files$", re.MULTILINE)


@dataclass(frozen=True)
class ClineTask(Log):
    host = "cline"
    # To resume a task, Cline adds to its last message.
    is_rewritten = True
    messages: list[Any] = field(default_factory=list, repr=False, compare=False)

    def rows(self, cursor: Cursor) -> Iterator[Row]:
        cursor.unreadable = 0
        # A task's id is the time at which it began, and old versions dated no message.
        began = int(self.session) if self.session.isdecimal() else None
        reader = _Reader(began, _unsaved_answers(self.path, self.messages))
        for index, message in enumerate(self.messages):
            yield from rows_or_skip(cursor, reader.rows_of, index, message)
        yield from reader.closing_rows()


def logs(sample: Sample) -> Iterator[Log]:
    """The file's task, if its first message has both a task and the editor's state."""
    match sample.document:
        case [{"role": "user", "content": [{"text": str(task)}, *_, {"text": str(environment)}]}, *_]:
            if "<task>" in task and environment.startswith(_ENVIRONMENT):
                yield ClineTask(sample.path, _name(sample), _project(environment), sample.document)


def _unsaved_answers(path: Path, messages: list[Any]) -> dict[int, str]:
    """The command line may exit before it saves the model's last answer. What it showed is in a file beside this."""
    answers = {}
    with suppress(OSError, BadInput, TypeError):
        for shown in read_document(path.with_name(_SHOWN_FILE_NAME)):
            match shown:
                case {"say": "completion_result", "ts": int(time), "text": str(text)}:
                    answers[time] = text.strip()
    for message in messages:
        match message:
            case {"role": "assistant", "content": content} if answers:
                said = "\n".join(strings(content))
                answers = {time: text for time, text in answers.items() if text not in said}
    return answers


def _name(sample: Sample) -> str:
    if sample.path.name == FILE_NAME:
        return sample.path.absolute().parent.name
    return sample.path.stem


def _project(environment: str) -> str | None:
    found = _WORKING_FOLDER.search(environment)
    if not found:
        return None
    return blocks.project_path(found[1])


class _Reader:
    """Reads messages in order, and pairs each result with a call of the message before it."""

    def __init__(self, began: int | None, unsaved_answers: dict[int, str]) -> None:
        self.chain = Chain({})
        self._began = began
        self._unsaved_answers = unsaved_answers
        self._unanswered: dict[str, str] = {}
        """The tool of each call of the model's newest message, by the call's id."""

    def rows_of(self, index: int, message: Message) -> Iterator[Row]:
        content = blocks.as_list(message["content"])
        if message["role"] == "assistant":
            self._unanswered = {}
            entries = blocks.as_turns(self._models_entries(index, content))
        else:
            entries = blocks.as_turns(self._users_entries(content, message.get("ts", 0)))
        set_day(entries, message.get("ts", self._began))
        yield self.chain.add(entries)

    def closing_rows(self) -> Iterator[Row]:
        for answer in self._answers_before(math.inf):
            yield self.chain.add([answer])
        yield self.chain.end()

    def _answers_before(self, time: float) -> Iterator[Entry]:
        for shown_at in sorted(self._unsaved_answers):
            if shown_at < time:
                answer = blocks.text("assistant", self._unsaved_answers.pop(shown_at))
                set_day([answer], shown_at)
                yield answer

    def _models_entries(self, index: int, content: list[Message]) -> Iterator[Entry]:
        for block in content:
            match block["type"]:
                case "thinking":
                    yield blocks.thought(block["thinking"])
                case "tool_use":
                    yield self._call(block["id"], block["name"], blocks.as_arguments(block.get("input")))
                case "text":
                    yield from self._text_and_calls(index, block["text"])

    def _text_and_calls(self, index: int, text: str) -> Iterator[Entry]:
        position = 0
        thinking = _THINKING.match(text)
        if thinking:
            yield blocks.thought(thinking[1])
            position = thinking.end()
        for call in _XML_CALL.finditer(text, position):
            yield blocks.text("assistant", text[position : call.start()].strip())
            arguments = {name: value.strip("\n") for name, value in _XML_ARGUMENT.findall(call[2])}
            yield self._call(f"cline-{index}-{len(self._unanswered)}", call[1], arguments)
            position = call.end()
        yield blocks.text("assistant", text[position:].strip())

    def _call(self, call_id: str, tool: str, arguments: Message) -> Entry:
        self._unanswered[call_id] = tool
        if tool in _SPEAKING_TOOLS:
            return blocks.text("assistant", arguments.get(_SPEAKING_TOOLS[tool], ""))
        return blocks.call(call_id, tool, arguments)

    def _users_entries(self, content: list[Message], time: int) -> Iterator[Entry]:
        for block in _with_headings_joined(content):
            match block:
                case {"type": "tool_result", "tool_use_id": call_id}:
                    yield from self._result(call_id, read_content(block.get("content"))[0])
                case {"type": "image", "source": {"media_type": media_type, "data": data}}:
                    yield blocks.media(media_type, data)
                case {"type": "text", "text": text}:
                    if text.startswith(_RESUMPTION):
                        yield from self._answers_before(time)
                    yield from self._text_in_users_role(text)

    def _text_in_users_role(self, text: str) -> Iterator[Entry]:
        heading = _RESULT_HEADING.match(text)
        if heading:
            yield from self._result(self._call_of(heading["tool"]), text)
        elif text.lstrip().startswith(_AROUND_USERS_WORDS):
            yield from _around_users_words(text)
        elif text.startswith(_ENVIRONMENT):
            # With Cline's tags, an export would be taken for a history that still has results in the user's role.
            state = text.removeprefix(_ENVIRONMENT).removesuffix("</environment_details>")
            yield blocks.context(f"<environment_context>{state}</environment_context>")
        elif not text.lstrip().startswith(_REMINDERS):
            yield blocks.context(text)

    def _call_of(self, tool: str) -> str:
        """The oldest unanswered call of a tool. A heading may have another name for it, so else that of any."""
        for call_id, called in self._unanswered.items():
            if called == tool:
                return call_id
        return next(iter(self._unanswered), "")

    def _result(self, call_id: str, text: str) -> Iterator[Entry]:
        tool = self._unanswered.pop(call_id, "")
        heading = _RESULT_HEADING.match(text)
        if not tool:
            yield blocks.output(text)
            return
        if heading:
            text = text[heading.end() :]
        words = _USERS_ELEMENT.search(text)
        if tool in _SPEAKING_TOOLS:
            yield from _around_users_words(text)
        elif tool == _QUESTION_TOOL and words:
            yield blocks.result(call_id, words["words"])
            yield blocks.context(text[words.end() :].strip())
        elif words and text.startswith(_DENIAL) and tool not in _TOOLS_OF_OTHERS_TEXT:
            yield blocks.result(call_id, f"{_DENIAL}.", failed=True)
            yield from _around_users_words(text[words.start() :])
        else:
            yield blocks.result(call_id, text, failed=text.startswith(_FAILURES))


def _with_headings_joined(content: list[Message]) -> Iterator[Message]:
    """Old versions gave a result's heading a block of its own. The next one is output, whatever it looks like."""
    heading = ""
    for block in content:
        text = block.get("text", "")
        if heading and block["type"] == "text":
            yield {"type": "text", "text": f"{heading}\n{text}"}
            heading = ""
        elif text.endswith("Result:") and _RESULT_HEADING.fullmatch(text):
            heading = text
        else:
            yield block
    if heading:
        yield {"type": "text", "text": heading}


def _around_users_words(text: str) -> Iterator[Entry]:
    """Only the first element is the user's. Files that they mentioned come after it."""
    element = _USERS_ELEMENT.search(text)
    if not element:
        yield blocks.context(text)
        return
    yield blocks.context(text[: element.start()].strip())
    yield blocks.typed(element["words"])
    yield blocks.context(text[element.end() :].strip())
