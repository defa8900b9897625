"""How a call ended. Several hosts have no error flag, so the output is read too."""

import re

from pageout.conversation.actions import Action
from pageout.conversation.entry import Entry

OK = "ok"
RUNNING = "still running"
_EDGE = 400
_EXIT = re.compile(r"""(?:[Ee]xit[ _][Cc]ode|exited with code|returncode)["':> ]{1,3}(-?\d{1,3})\b""")
_REJECTED = re.compile(
    r"tool use was rejected|doesn't want to proceed|rejected by (?:the )?user|[Uu]ser (?:denied|rejected)"
)
_FAILED_RUN = re.compile(r"\b[1-9]\d{0,5} (?:failed|errors?\b)|^(?:FAIL|Traceback \(|panic: |fatal: )", re.MULTILINE)
FAILURE_WORD = re.compile(r"FAIL|ERROR|Error\b|error[: \[]|Exception\b|failed|panic:|fatal:|Traceback|not found|✗|✘")


def outcome_of(action: Action, result: Entry) -> str:
    head = result.text[:_EDGE]
    if result.failed and _REJECTED.search(head):
        return "rejected by the user"
    if "Process running with session" in head:
        return RUNNING
    # A file that is being read may say anything.
    printed = head[:120] if action.effect in ("read", "search") else f"{head}\n{result.text[-_EDGE:]}"
    if (code := _EXIT.search(printed)) and int(code[1]):
        return f"failed (exit {code[1]})"
    if result.failed:
        return "failed"
    return "output reports failures" if action.effect == "run" and _FAILED_RUN.search(result.text[-2_000:]) else OK


def went_wrong(outcome: str) -> bool:
    return outcome not in (OK, RUNNING, "")


def failure_line(text: str) -> str:
    """The line of a failed call's output that says most about why."""
    lines = [line for line in text[-6_000:].split("\n") if line.strip()]
    telling = [line for line in lines if FAILURE_WORD.search(line) and not _EXIT.search(line)]
    return max(telling[-6:] or lines[-1:] or [""], key=lambda line: min(len(line), 100) + 40 * ("rror" in line))
