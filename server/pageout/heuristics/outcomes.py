"""How a call ended. Several hosts have no error flag, so the output is read too."""

import re

from pageout.conversation.entry import Entry
from pageout.heuristics.actions import Action

OK = "ok"
RUNNING = "still running"
REJECTED = "rejected by the user"
_EDGE = 400
_SCANNED = 4_000_000
_EXIT = re.compile(r"""(?:[Ee]xit[ _][Cc]ode|exited with code|returncode)["':> ]{1,3}(-?\d{1,3})\b""")
_PROCESS = re.compile(r"Process running with session ID (\w{1,40})")
_REFUSAL = re.compile(
    r"tool use was rejected|doesn't want to proceed|rejected by (?:the )?user|[Uu]ser (?:denied|rejected)"
)
_FAILED_RUN = re.compile(
    r"\b[1-9]\d{0,5} (?:failed|errors?\b)|^(?:FAIL|Traceback \(|panic: |fatal: |npm ERR!|error[\[:]|make: \*\*\*)"
    r"|error TS\d|command not found|Permission denied|Segmentation fault|timed out after",
    re.MULTILINE,
)
_ERROR_REPLY = re.compile(r"""\s{0,9}(?:(?:Error|ERROR)\b|\{\s{0,9}"error"\s?:\s?["{]|The user (?:rejected|denied))""")
_CAUSE = re.compile(r"(?:[a-z]Error|Exception|error(?: ?\w{0,8}\d+)?|panic|fatal): (?!script|command)")
FAILURE_WORD = re.compile(r"FAIL|ERROR|Error\b|error[: \[]|Exception\b|failed|panic:|fatal:|Traceback|not found|✗|✘")


def outcome_of(action: Action, result: Entry) -> str:
    head = result.text[:_EDGE]
    failed = result.failed or (action.effect not in ("read", "search") and bool(_ERROR_REPLY.match(head)))
    if failed and _REFUSAL.search(head):
        return REJECTED
    if background_process(result):
        return RUNNING
    # A file that is being read may say anything.
    printed = head[:120] if action.effect in ("read", "search") else f"{head}\n{result.text[-_EDGE:]}"
    if (code := _EXIT.search(printed)) and int(code[1]):
        return f"failed (exit {code[1]})"
    if failed:
        return "failed"
    return "output reports failures" if action.effect == "run" and _FAILED_RUN.search(result.text[-2_000:]) else OK


def background_process(result: Entry) -> str:
    """The id under which a command goes on, and by which later calls poll it."""
    found = _PROCESS.search(result.text, 0, _EDGE)
    return found[1] if found else ""


def went_wrong(outcome: str) -> bool:
    return outcome not in (OK, RUNNING, "")


def failure_spans(text: str) -> list[tuple[int, int]]:
    """The first lines of an output that speak of a failure."""
    spans: list[tuple[int, int]] = []
    position = 0
    while len(spans) < 200 and (match := FAILURE_WORD.search(text, position, _SCANNED)):
        low, high = max(match.start() - 200, 0), min(match.end() + 200, len(text))
        end = text.find("\n", match.end(), high)
        position = high if end < 0 else end
        spans.append((max(text.rfind("\n", low, match.start()) + 1, low), position))
    return spans


def failure_line(text: str) -> str:
    """The line of a failed call's output that says most about why."""
    tail = text[-50_000:]
    lines = [line for start, end in failure_spans(tail) if not _EXIT.search(line := tail[start:end])]
    last = tail.rstrip().rpartition("\n")[2].removeprefix("Output:")
    return max(lines or [last], key=lambda line: bool(_CAUSE.search(line)) * 100 + min(len(line), 60))
