"""A call and its result, as the ledger holds them."""

import json
from typing import Any, TypedDict
from zlib import crc32

from pageout.compaction.excerpts import one_line
from pageout.conversation.entry import Entry
from pageout.heuristics.actions import Action, Effect
from pageout.heuristics.commands import without_absolute_preamble, without_documents
from pageout.heuristics.outcomes import NO_RESULT, failure_line, is_failure, printed_output

CHANGES_A_FILE = ("edit", "write")
_TARGET_CHARS = 400
_ARGUMENT_CHARS = 70
_FAILURE_CHARS = 200
_QUOTE_CHARS = 120
_READ_FOR_A_QUOTE = 2_000
_READ_FOR_A_FAILURE = 50_000
_READ_OF_A_COMMAND = 20_000
_RANGE_KEYS = ("offset", "limit", "view_range", "start_line", "end_line", "startLine", "pages")


class Use(TypedDict):
    call: int
    result: int
    step: int
    turn: int
    tool: str
    effect: Effect
    target: str
    """Its path, its command, or its arguments."""
    shell: bool
    files: list[str]
    whole: bool
    """It shows or replaces all of its file."""
    outcome: str
    quote: str
    """The part of its output that says most about how it went."""
    chars: int
    result_chars: int
    repeats: int
    paged_in: int
    """The step at which the agent last got it back from the archive, or 0."""


def new_use(call: Entry, action: Action, step: int, turn: int) -> Use:
    reads_all = action.effect == "read" and action.paths == (action.target,) and not _range_of(call)
    return Use(
        call=call.number,
        result=0,
        step=step,
        turn=turn,
        tool=call.tool,
        effect=action.effect,
        target=_target_of(call, action)[:_TARGET_CHARS],
        shell=action.shell,
        files=[],
        whole=reads_all or action.effect == "write",
        outcome=NO_RESULT,
        quote="",
        chars=len(call.text),
        result_chars=0,
        repeats=0,
        paged_in=0,
    )


def repeat_key(call: Entry, action: Action) -> str:
    """The same for two calls if the later one makes the earlier one's result out of date."""
    if action.effect == "todo":
        same = ""
    elif action.effect == "read":
        same = f"{action.target}{_range_of(call)}"
    elif action.shell:
        same = action.target
    else:
        same = f"{call.tool}{call.arguments!r}"
    return f"{action.effect} {len(same)} {crc32(same.encode(errors='replace'))}"


def quote_for(use: Use, output: str) -> str:
    """A failure's cause, how a command's output ends, or how another tool's reply starts."""
    if is_failure(use["outcome"]):
        return one_line(failure_line(printed_output(output[-_READ_FOR_A_FAILURE:])), _FAILURE_CHARS)
    if use["effect"] not in ("deed", "run", "lookup"):
        return ""
    if len(output) > 2 * _READ_FOR_A_QUOTE:
        output = f"{output[:_READ_FOR_A_QUOTE]}\n{output[-_READ_FOR_A_QUOTE:]}"
    printed = printed_output(output)
    if use["effect"] != "run" or len(printed) <= _QUOTE_CHARS:
        return one_line(printed, _QUOTE_CHARS)
    ending = printed[-_QUOTE_CHARS:]
    return "…" + one_line(ending.partition("\n")[2] or ending, _QUOTE_CHARS)


def _range_of(call: Entry) -> list[Any]:
    return list(filter(None, map(call.arguments_object.get, _RANGE_KEYS)))


def _target_of(call: Entry, action: Action) -> str:
    if action.shell:
        return without_documents(without_absolute_preamble(action.target)[:_READ_OF_A_COMMAND])
    if action.effect not in ("deed", "lookup"):
        return action.target
    # Short values first: an id or a recipient tells calls apart, and a body does not.
    arguments = [f"{name}={_brief(value)}" for name, value in call.arguments_object.items()]
    return " ".join(sorted(arguments, key=lambda argument: len(argument) > _ARGUMENT_CHARS))


def _brief(value: Any) -> str:
    if not isinstance(value, str):
        return one_line(json.dumps(value, ensure_ascii=False, default=str), 2 * _ARGUMENT_CHARS)
    if " " in value or "\n" in value:
        return f'"{one_line(value, _ARGUMENT_CHARS)}"'
    return one_line(value, 2 * _ARGUMENT_CHARS)
