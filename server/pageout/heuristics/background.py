"""Commands and agents that go on after their call has returned, and the signs that they have ended."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from pageout.conversation.entry import Entry

_HEADER_CHARS = 400
_ID = r"[\"']?([\w-]{1,64})"
_STARTED = re.compile(
    rf"(?:^|\. )(?:Process running with session ID|Script running with cell ID) {_ID}"
    rf"|\A[^\n]{{0,120}}(?:in|to|into) (?:the )?background[^\n]{{0,40}}?(?:ID|PID|\bid)\b:? ?{_ID}"
    rf"|\AAsync agent launched[^\n]*\nagentId: {_ID}",
    re.MULTILINE,
)
# Few results have one of these, and looking for them is much faster than the pattern.
_SIGNS_OF_A_START = (" running with ", "background", "Async agent")
_NAMED_ID = re.compile(
    rf"(?:\b(?:agent|task|job|run|process|session|shell|bash)_?id|\bP?ID|\bpid)[\"']?:? ?{_ID}", re.I
)
# Codex knows a subagent by a path, and sends its last reply as a message from that path.
_AGENT_PATH = re.compile(r'"task_name": ?"([\w/-]{1,200})"')
_FINAL_ANSWER = re.compile(r"Message Type: FINAL_ANSWER\nTask name: .*\nSender: (.*)\nPayload:\n")
_UNFINISHED = re.compile(
    r"""["'<](?:status|state)["'>]:? ?["']?(?:running|queued|started|in_progress|processing)\b""", re.IGNORECASE
)
_JOB_ID = re.compile(rf"""["'](?:task|job|run|process|operation|execution|build)_?id["']: ?{_ID}""", re.IGNORECASE)
_FINISHED = re.compile(
    r"""["'<](?:status|state)["'>]:? ?["']?"""
    r"(completed?|succe\w+|done|finished|failed|error|killed|stopped|cancell?ed|exited)\b",
    re.IGNORECASE,
)
_BACKGROUND_FLAGS = ("run_in_background", "is_background", "background", "detach")
_STOPPING_TOOL = re.compile("kill|stop|cancel|terminate|close", re.IGNORECASE)
_NOTIFICATION = re.compile(r"<(task-notification|subagent_notification)>(.*?)</\1>", re.DOTALL)

STOPPED = "stopped"


class Notification(NamedTuple):
    """A host's message that work in the background has ended."""

    id: str
    status: str
    report: str
    """What a subagent found. Empty for a command."""
    summary: str = ""


def runs_in_background(call: Entry) -> bool:
    """Whether a call asks to return before its work is done."""
    arguments = call.arguments_object
    return any(arguments.get(flag) is True for flag in _BACKGROUND_FLAGS) or call.tool.endswith("spawn_agent")


def running_id(result: Entry, was_asked_for: bool = False) -> str:
    """The id under which a call's work goes on, and by which later calls poll it. Empty if it has ended."""
    header = result.text[:_HEADER_CHARS].partition("\nOutput:")[0]
    found = None
    if any(map(header.__contains__, _SIGNS_OF_A_START)):
        found = _STARTED.search(header)
    if not found and was_asked_for:
        found = _AGENT_PATH.search(header) or _NAMED_ID.search(header)
    if not found and _UNFINISHED.search(header):
        found = _JOB_ID.search(header)
    if not found or result.failed:
        return ""
    return next(filter(None, found.groups()))


def reported_status(result: Entry) -> str:
    """How a poll says that the work has ended. Empty if it does not."""
    found = _FINISHED.search(result.text, 0, _HEADER_CHARS)
    if not found:
        return ""
    return found[1].lower()


def stops_work(tool: str) -> bool:
    return _STOPPING_TOOL.search(tool) is not None


def notifications_in(text: str) -> Iterator[Notification]:
    if answer := _FINAL_ANSWER.match(text):
        yield Notification(answer[1], "completed", text[answer.end() :])
    elif "notification>" in text:
        yield from _tagged_notifications(text)


def _tagged_notifications(text: str) -> Iterator[Notification]:
    for tag, body in _NOTIFICATION.findall(text):
        if tag == "task-notification":
            yield Notification(*(_element(body, name) for name in ("task-id", "status", "result", "summary")))
        else:
            yield from _codex_notification(body)


def _element(text: str, tag: str) -> str:
    return text.partition(f"<{tag}>")[2].rpartition(f"</{tag}>")[0].strip()


def _codex_notification(body: str) -> Iterator[Notification]:
    try:
        fields: Any = json.loads(body)
    except (ValueError, RecursionError):
        return
    match fields:
        case {"agent_id": str(agent), "status": dict(ending)} | {"agent_path": str(agent), "status": dict(ending)}:
            for status, report in ending.items():
                yield Notification(agent, status, str(report or ""))
