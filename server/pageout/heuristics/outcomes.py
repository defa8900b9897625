"""How a call ended. Several hosts have no error flag, so the output is read too."""

import re

from pageout.conversation.entry import Entry
from pageout.heuristics.actions import Effect
from pageout.heuristics.answers import is_refusal
from pageout.heuristics.background import running_id

UNKNOWN = ""
"""Nothing says that it failed, and nothing proves that it worked."""
EXIT_0 = "exit 0"
RUNNING = "still running"
REJECTED = "refused by the user"
INTERRUPTED = "interrupted"
NO_RESULT = "no result recorded"
_FAILURES = ("failed", "output reports failures", "error")

# How much of an output is read for each sign, in characters.
_EDGE_CHARS = 400
_HEADER_CHARS = 120
_RUN_SUMMARY_CHARS = 2_000
_FAILURE_LINE_TAIL_CHARS = 50_000
_SCANNED_CHARS = 4_000_000

_MOST_FAILURE_SPANS = 200
_CHARS_AROUND_FAILURE = 200
_INFORMATIVE_LINE_CHARS = 60

_EXIT = re.compile(r"""(?:Exit[ _][Cc]ode|exit[ _][Cc]ode|exited with code|returncode)["':> ]{1,3}(-?\d{1,3})\b""")
_INTERRUPTION = re.compile(
    r"\s{0,9}(?:aborted by user|\[(?:Request interrupted|Operation Cancelled)|Tool execution aborted)"
)
_ABORTED_COMMAND = "User aborted the command\n</shell_metadata>"
# A pattern that opens with fixed text is found so much faster that several passes beat one with a choice.
_FAILED_RUN = (
    re.compile(r"[1-9](?<!\w.)\d{0,5} (?:failed|errors?\b)"),
    re.compile(r"\n(?:FAIL|Traceback \(|panic: |fatal: |npm ERR!|error[\[:]|make: \*\*\*)"),
    *map(
        re.compile, (r"error TS\d", "command not found", "Permission denied", "Segmentation fault", "timed out after")
    ),
)
_ERROR_REPLY = re.compile(r"""\s{0,9}(?:(?:Error|ERROR)\b|\{\s{0,9}"error"\s?:\s?["{])""")
_HOST_HEADER = re.compile(
    r"(?:(?:Chunk ID:|Wall time|Process exited|Exit code|Original token count|Total output lines|Script completed"
    r"|OBSERVATION:|<returncode>)[^\n]*\n)*(?:Output:|<output>)?"
)
_HOST_LINES = re.compile(
    r"</output>\s*\Z|\x1b\[[\d;?]*[A-Za-z]|\((?:empty|no output|Bash completed with no output)\)\s*$"
    r"|<system-reminder>.*?</system-reminder>|S(?<![^\n]S)hell cwd was reset.*?$|P(?<![^\n]P)rocess Group PGID.*?$",
    re.DOTALL | re.MULTILINE,
)
_CAUSE = re.compile(r"(?:[a-z]Error|Exception|error(?: ?\w{0,8}\d+)?|panic|fatal): (?!script|command)")
FAILURE_WORD = re.compile(r"FAIL|ERROR|Error\b|error[: \[]|Exception\b|failed|panic:|fatal:|Traceback|not found|✗|✘")


def outcome_of(tool: str, effect: Effect, result: Entry) -> str:
    """A few words on how a call ended. They say no more than its result proves."""
    head = result.text[:_EDGE_CHARS]
    if is_refusal(result, tool):
        return REJECTED
    if _INTERRUPTION.match(head) or result.text[-_EDGE_CHARS:].rstrip().endswith(_ABORTED_COMMAND):
        return INTERRUPTED
    failed = result.failed
    if effect in ("read", "search"):
        # A file that is being read may say anything, so only the host's header above it counts.
        status_text = head[:_HEADER_CHARS]
    elif result.still_running or running_id(result):
        return RUNNING
    else:
        status_text = f"{head}\n{result.text[-_EDGE_CHARS:]}"
        failed = failed or _ERROR_REPLY.match(head) is not None

    exit_code = _EXIT.search(status_text)
    if exit_code and int(exit_code[1]) != 0:
        return f"failed (exit {exit_code[1]})"
    if failed:
        return "failed"
    if effect == "run" and _reports_failures(result.text):
        return "output reports failures"
    if exit_code and effect not in ("read", "search"):
        return EXIT_0
    return UNKNOWN


def _reports_failures(output: str) -> bool:
    summary = "\n" + output[-_RUN_SUMMARY_CHARS:]
    return any(pattern.search(summary) for pattern in _FAILED_RUN)


def is_failure(outcome: str) -> bool:
    return outcome.startswith(_FAILURES)


def went_wrong(outcome: str) -> bool:
    """Whether the call is not to be taken as done."""
    return is_failure(outcome) or outcome in (REJECTED, INTERRUPTED, NO_RESULT)


def printed_output(text: str) -> str:
    """A result without the lines that hosts put around what a command printed."""
    return _HOST_LINES.sub("", _HOST_HEADER.sub("", text, count=1)).strip()


def failure_spans(text: str) -> list[tuple[int, int]]:
    """Start and end of the first lines of an output that speak of a failure. A long line is cut around the word."""
    spans: list[tuple[int, int]] = []
    position = 0
    while len(spans) < _MOST_FAILURE_SPANS:
        word = FAILURE_WORD.search(text, position, _SCANNED_CHARS)
        if word is None:
            break
        earliest = max(word.start() - _CHARS_AROUND_FAILURE, 0)
        latest = min(word.end() + _CHARS_AROUND_FAILURE, len(text))
        start = max(text.rfind("\n", earliest, word.start()) + 1, earliest)
        end = text.find("\n", word.end(), latest)
        if end < 0:
            end = latest
        spans.append((start, end))
        position = end
    return spans


def failure_line(text: str) -> str:
    """The line of a failed call's output that says most about why. If none speaks of a failure, the last line."""
    tail = text[-_FAILURE_LINE_TAIL_CHARS:]
    lines = []
    for start, end in failure_spans(tail):
        line = tail[start:end]
        if not _EXIT.search(line):
            lines.append(line)
    if lines:
        return max(lines, key=_informativeness)
    last_line = tail.rstrip().rpartition("\n")[2]
    return last_line.removeprefix("Output:")


def _informativeness(line: str) -> tuple[bool, int]:
    """A line that names a cause ranks first. Then a longer one does, up to a point."""
    names_cause = _CAUSE.search(line) is not None
    return names_cause, min(len(line), _INFORMATIVE_LINE_CHARS)
