"""Each model call in a host's log: the size that the provider reported, and Pageout's estimate of the same history."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from pageout.conversation import tokens
from pageout.conversation.entry import Entry
from pageout.hosts.claude_code.log import entries as claude_code_entries
from pageout.hosts.claude_code.timing import reported_tokens
from pageout.hosts.codex import log as codex
from pageout.hosts.gemini.log import messages as gemini_messages
from pageout.hosts.opencode.log import messages as opencode
from pageout.hosts.pi import log as pi
from pageout.logs.json_lines import read_objects
from pageout.logs.log import Cursor, Log
from pageout.logs.sample import Sample


class Usage(NamedTuple):
    model: str
    input_tokens: int


class Call(NamedTuple):
    model: str
    reported: int
    estimated: int


# A request below this share of the one before has lost history, whether or not the log says so.
SHRUNK_SHARE = 0.9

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
            if found[-1] and not _continues(found[-1][-1], event):
                found.append([])
            found[-1].append(Call(event.model, event.input_tokens, estimated))
    return [calls for calls in found if calls]


def _continues(last: Call, usage: Usage) -> bool:
    return usage.model == last.model and usage.input_tokens >= SHRUNK_SHARE * last.reported


def _lines(log: Log) -> Iterator[dict]:
    return read_objects(log.path, Cursor())


def _claude_code(log: Log) -> Events:
    reply = None
    for row in _lines(log):
        if row.get("subtype") in ("compact_boundary", "microcompact_boundary"):
            yield COMPACTION
        if row.get("type") not in ("user", "assistant", "attachment") or row.get("isSidechain"):
            continue
        if row["type"] == "assistant" and row["message"]["id"] != reply:
            message = row["message"]
            reply = message["id"]
            yield Usage(message["model"], reported_tokens(message))
        yield from claude_code_entries.entries_of(row, log.path)


def _codex(log: Log) -> Events:
    """Usage is logged after the reply, and often after the results of its calls."""
    model = ""
    unbilled: list[Entry] = []
    last_total = None
    for line in _lines(log):
        payload = line["payload"]
        if line["type"] == "turn_context":
            model = payload["model"]
        unbilled += codex.entries_of(line)
        if line["type"] == "compacted":
            yield COMPACTION
        if payload.get("type") != "token_count":
            continue
        info = payload["info"]
        if info and info["total_token_usage"] != last_total:
            last_total = info["total_token_usage"]
            while unbilled and not unbilled[0].by_model:
                yield unbilled.pop(0)
            yield Usage(model, info["last_token_usage"]["input_tokens"])
            yield from unbilled
            unbilled = []


def _opencode(log: Log) -> Events:
    for message in Sample(log.path).document["messages"]:
        info = message["info"]
        used = info.get("tokens")
        if info.get("summary") is True:
            yield COMPACTION
        elif used:
            yield Usage(info["modelID"], used["input"] + sum(used["cache"].values()))
        for _, entry in opencode.entries_of(message):
            yield entry


def _gemini(log: Log) -> Events:
    document = Sample(log.path).document or {}
    messages = document.get("messages")
    if not messages:
        messages = [line for line in _lines(log) if "id" in line]
    for _, versions in groupby(messages, key=lambda message: message["id"]):
        *_, message = versions
        if message.get("tokens"):
            yield Usage(message["model"], message["tokens"]["input"])
        for entry in gemini_messages.entries_of(message):
            is_repeated_result = entry.kind == "result" and message["type"] != "gemini"
            if not is_repeated_result:
                yield entry


def _pi(log: Log) -> Events:
    for line in _lines(log):
        if line["type"] == "compaction":
            yield COMPACTION
        used = line.get("message", {}).get("usage")
        if used:
            yield Usage(line["message"]["model"], used["input"] + used["cacheRead"] + used["cacheWrite"])
        yield from pi.entries_of(line)


_EVENTS = {"claude-code": _claude_code, "codex": _codex, "opencode": _opencode, "gemini": _gemini, "pi": _pi}
