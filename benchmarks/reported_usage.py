"""Each model call in a host's log: the size that the provider reported, and Pageout's estimate of the same history."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from pageout.conversation import tokens
from pageout.conversation.entry import Entry
from pageout.hosts.claude_code.log import entries as claude_code_entries
from pageout.hosts.codex import log as codex
from pageout.hosts.gemini.log import messages as gemini_messages
from pageout.hosts.opencode.log import messages as opencode
from pageout.logs import pi
from pageout.logs.json_lines import records
from pageout.logs.log import Cursor, Log
from pageout.logs.sample import Sample


class Usage(NamedTuple):
    model: str
    input_tokens: int


class Call(NamedTuple):
    model: str
    reported: int
    estimated: int


COMPACTION = Usage("", 0)
Events = Iterator[Usage | Entry]
"""A log in order. A usage counts the entries before it."""


def contexts(log: Log) -> list[list[Call]]:
    """Runs of calls to one model in which the history only grew."""
    found: list[list[Call]] = [[]]
    estimated = 0
    for event in _EVENTS[log.host](log):
        if isinstance(event, Entry):
            estimated += tokens.cost(event)
        elif event is COMPACTION:
            found.append([])
        elif event.input_tokens:
            if found[-1] and (event.model != found[-1][-1].model or event.input_tokens < 0.9 * found[-1][-1].reported):
                found.append([])
            found[-1].append(Call(event.model, event.input_tokens, estimated))
    return [calls for calls in found if calls]


def _lines(log: Log) -> Iterator[dict]:
    return (record.value for record in records(log.path, Cursor()))


def _claude_code(log: Log) -> Events:
    reply = None
    for row in _lines(log):
        if row.get("subtype") in ("compact_boundary", "microcompact_boundary"):
            yield COMPACTION
        if row.get("type") not in ("user", "assistant", "attachment") or row.get("isSidechain"):
            continue
        if row["type"] == "assistant" and (message := row["message"])["id"] != reply:
            reply = message["id"]
            counts = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
            yield Usage(message["model"], sum(message["usage"].get(count) or 0 for count in counts))
        yield from claude_code_entries.entries_of(row, log.path)


def _codex(log: Log) -> Events:
    """Usage is logged after the reply, and often after the results of its calls."""
    model, unbilled, last_total = "", [], None
    for record in _lines(log):
        payload = record["payload"]
        model = payload["model"] if record["type"] == "turn_context" else model
        unbilled += codex.entries_of(record)
        if record["type"] == "compacted":
            yield COMPACTION
        if (
            payload.get("type") == "token_count"
            and payload["info"]
            and payload["info"]["total_token_usage"] != last_total
        ):
            last_total = payload["info"]["total_token_usage"]
            reply = next((at for at, entry in enumerate(unbilled) if entry.by_model), len(unbilled))
            yield from unbilled[:reply]
            yield Usage(model, payload["info"]["last_token_usage"]["input_tokens"])
            yield from unbilled[reply:]
            unbilled = []


def _opencode(log: Log) -> Events:
    for message in Sample(log.path).document["messages"]:
        info = message["info"]
        if info.get("summary") is True:
            yield COMPACTION
        elif used := info.get("tokens"):
            yield Usage(info["modelID"], used["input"] + sum(used["cache"].values()))
        yield from (entry for _, entry in opencode.entries_of(message))


def _gemini(log: Log) -> Events:
    messages = (Sample(log.path).document or {}).get("messages") or [row for row in _lines(log) if "id" in row]
    for _, versions in groupby(messages, key=lambda message: message["id"]):
        *_, message = versions
        if message.get("tokens"):
            yield Usage(message["model"], message["tokens"]["input"])
        entries = gemini_messages.entries_of(message)
        yield from (entry for entry in entries if message["type"] == "gemini" or entry.kind != "result")


def _pi(log: Log) -> Events:
    for record in _lines(log):
        if record["type"] == "compaction":
            yield COMPACTION
        if used := record.get("message", {}).get("usage"):
            yield Usage(record["message"]["model"], used["input"] + used["cacheRead"] + used["cacheWrite"])
        yield from pi.entries_of(record)


_EVENTS = {"claude-code": _claude_code, "codex": _codex, "opencode": _opencode, "gemini": _gemini, "pi": _pi}
