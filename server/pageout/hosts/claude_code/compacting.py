"""The mod's `session.compact`.

A reply with `messages` replaces the history, one with only a `line` leaves it, and with neither the host summarises.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pageout.compaction.sizes import LEAST_FREED, NOW, half_of
from pageout.conversation import tokens
from pageout.hosts import requests
from pageout.hosts.claude_code import fallback, host_state, timing
from pageout.hosts.claude_code.history import ModHistory, Output, user_row
from pageout.hosts.claude_code.live_log import CommandedLog, LiveRow, live_rows
from pageout.hosts.claude_code.log import ClaudeCodeLog
from pageout.hosts.claude_code.log.entries import is_pageout_command
from pageout.hosts.claude_code.standing import LISTING, LoadedInstruction, carried, carried_of, standing_in
from pageout.hosts.log_session import session_of
from pageout.hosts.sizing import CLAUDE_FACTOR, settings_in_host
from pageout.operations.compact import Compaction
from pageout.operations.load_past import BRIEFINGS_FOLLOW
from pageout.wires.anthropic import ANTHROPIC
from pageout.wires.media import encrypted_tokens

# In a smaller history, the error in the fixed part of a request would decide the ratio.
_LEAST_MEASURED = 10_000
_LOWEST_FACTOR, _HIGHEST_FACTOR = 1.0, 2.0
_INSTRUCTIONS_SHARE = 0.5


def compact(log: ClaudeCodeLog, payload: Mapping[str, Any]) -> dict[str, Any]:
    if not log.path.exists():
        return {}
    is_idle = payload["trigger"] == "manual"
    rows, log = live_rows(log, payload["messages"], is_idle)
    session = session_of(log)
    session.catch_up(log)
    session.remember(BRIEFINGS_FOLLOW, True)
    instructions = payload.get("instructions") or ""
    if is_idle and instructions.strip():
        session.catch_up(CommandedLog(log.path, log.session, log.project, log.is_subagent, instructions=instructions))
    fixed = timing.fixed_tokens(log.path)
    session.settings = settings_in_host(session.settings, payload, fixed)
    asked = requests.take(session) or {}
    requested, size = timing.request_tokens(payload), _size(rows)
    factor = _factor(size, requested - fixed) or CLAUDE_FACTOR

    def budget_beside(reserve: int) -> int:
        default = session.settings.sizes_beside(round(reserve * factor)).budget
        return max(1, int(asked.get("budget_tokens", default) / factor))

    # At the most, the whole history is instructions.
    standing = standing_in(rows, int(budget_beside(size) * _INSTRUCTIONS_SHARE))
    standing_tokens = sum(tokens.count(item.wrapped()) for item in standing)

    options = _options(payload, asked, budget_beside(standing_tokens), standing_tokens, size)
    history = ModHistory(_conversation(rows))
    result = session.compact(history.messages, trigger_tokens=NOW, keep_view=False, **options)
    if result.status == "compacted":
        fallback.cancel_summary(session)
        restored = _restore(history.rows_for(result.entries, result.sources), rows, standing, is_idle)
        return {**restored, "line": _line(result, standing_tokens, factor), "checkAt": 0}
    retry = {"checkAt": requested + int(session.settings.trigger_tokens * LEAST_FREED)}
    # If the host's window is full, or the user wants room that Pageout cannot make, a summary is better than nothing.
    if not payload.get("due") and (payload["trigger"] == "auto" or result.status == "cannot_fit"):
        return retry
    return {"line": result.line, **retry}


def _conversation(rows: Sequence[LiveRow]) -> Iterator[tuple[int, LiveRow]]:
    """The rows to compact, each with its index."""
    replaced = carried(rows)
    for index, row in enumerate(rows):
        if index not in replaced and not is_pageout_command(row.given["text"]):
            yield index, row


def _options(
    payload: Mapping[str, Any], asked: Mapping[str, Any], budget: int, reserve: int, size: int
) -> dict[str, Any]:
    options = {"focus": payload.get("instructions"), **asked, "budget_tokens": budget}
    options["reserve_tokens"] = asked.get("reserve_tokens", 0) + reserve
    if payload.get("due") == "trigger":
        options["least_freed"] = LEAST_FREED
    elif "budget_tokens" not in asked and (half_of(size) + reserve < budget or asked.get("mode") == "prune"):
        # Asked to compact now with no budget, Pageout aims for half the present size.
        del options["budget_tokens"]
    return options


def _size(rows: Sequence[LiveRow]) -> int:
    """Without the host's listings, which count as the fixed part of a request."""
    entries = ANTHROPIC.split([{"role": row.given["role"], "content": row.blocks} for row in rows])
    listed = sum(tokens.count(item.wrapped()) for item in carried_of([LISTING], rows))
    hidden = (entry.block.get("signature") for entry in entries if entry.kind == "thinking" and not entry.text)
    return tokens.total(entries) + sum(map(encrypted_tokens, hidden)) - listed


def _factor(estimate: int, reported: int) -> float | None:
    """The model's tokens for one of Pageout's, in this very conversation: it varies with model and content."""
    if min(estimate, reported) < _LEAST_MEASURED:
        return None
    return min(max(reported / estimate, _LOWEST_FACTOR), _HIGHEST_FACTOR)


def _restore(
    output: list[Output], rows: Sequence[LiveRow], standing: Sequence[LoadedInstruction], is_idle: bool
) -> dict[str, Any]:
    """The compacted rows with what the host puts back after its own summary, and the listings among that."""
    first, *rest = host_state.with_loaded_tools(output, rows)
    kept = {row for row in (first, *rest) if isinstance(row, int)}
    # Between turns, the host sends its listings with the next prompt.
    listings = [] if is_idle else host_state.listings_in(rows, kept)
    items = [*listings, *standing]
    if not isinstance(first, int):
        items += host_state.output_files(rows, first["text"])
    # One row, because the host offers each as a prompt to rewind to.
    put_back = "\n".join(item.wrapped() for item in items if item.kept_with_row not in kept)
    if put_back:
        rest.insert(0, user_row(put_back))
    return {"messages": [first, *rest], "listings": {item.name: item.text for item in listings}}


def _line(result: Compaction, standing_tokens: int, factor: float) -> str:
    """In the host's tokens, as the trigger and the budget are."""
    sizes = result.tokens_before, result.tokens_after
    before, after = (round((size + standing_tokens) * factor) for size in sizes)
    return result.line.replace(f"{sizes[0]:,} to {sizes[1]:,}", f"{before:,} to {after:,}", 1)
