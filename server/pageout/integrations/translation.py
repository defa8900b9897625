"""Fit a history of a framework's own objects.

Pageout is shown each part as an Anthropic block. What it keeps is traced back to that part, so the framework gets its
own objects again, and no field has to survive a round trip.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Generic, NamedTuple, TypeVar

from pageout.conversation.entry import Entry, Message
from pageout.loop import Pageout
from pageout.wires.anthropic import ANTHROPIC

M = TypeVar("M")

FORMAT = ANTHROPIC.name


@dataclass(slots=True)
class Piece:
    """One part of a framework's message, and the block that stands for it."""

    role: str
    block: Message
    part: Any = None
    message_index: int = 0


class Kept(NamedTuple):
    piece: Piece
    entry: Entry
    is_changed: bool
    """Whether the entry's text, or a call's arguments, replace the piece's."""


class Translator(ABC, Generic[M]):
    """Between a framework's messages and Pageout's entries."""

    @abstractmethod
    def pieces(self, message: M) -> Iterator[Piece]:
        """The parts of a message, in order."""

    @abstractmethod
    def rebuild(self, message: M, kept: list[Kept], is_complete: bool) -> M:
        """A copy with only these pieces. It `is_complete` if nothing but thinking is missing or changed."""

    @abstractmethod
    def new_message(self, entry: Entry, tool: str) -> M:
        """The message of a checkpoint, or of an entry that only the archive still has. `tool` is a result's tool."""

    @abstractmethod
    def input_tokens(self, message: M) -> int | None:
        """What the provider counted for the request that a reply answered. None if it is not a reply."""

    def fit(self, pageout: Pageout, messages: Sequence[M], system: Any, tools: Any) -> list[M]:
        """The messages to send. Those that are kept whole are the very objects that came in."""
        by_message = [self._numbered_pieces(message, index) for index, message in enumerate(messages)]
        pieces: list[Piece] = []
        for of_one_message in by_message:
            pieces += of_one_message
        pageout.fit(_history(pieces), system=system, tools=tools, usage=self._newest_usage(messages))
        assert pageout.last is not None
        entries, sources = pageout.last.entries, pageout.last.sources
        if sources == list(range(len(pieces))) and not any(entry.shortened for entry in entries):
            return list(messages)

        tool_of_call = {entry.call_id: entry.tool for entry in entries if entry.kind == "call"}
        fitted = []
        for index, run in groupby(_trace(entries, sources, pieces), _message_index):
            if index is None:
                fitted += [self.new_message(entry, tool_of_call.get(entry.call_id, "")) for _, entry in run]
            else:
                kept = [_kept(piece, entry) for piece, entry in run if piece]
                fitted.append(self._message_with(messages[index], by_message[index], kept))
        return fitted

    def _numbered_pieces(self, message: M, index: int) -> list[Piece]:
        pieces = list(self.pieces(message))
        for piece in pieces:
            piece.message_index = index
        return pieces

    def _newest_usage(self, messages: Sequence[M]) -> int | None:
        for message in reversed(messages):
            reported = self.input_tokens(message)
            if reported is not None:
                return reported
        return None

    def _message_with(self, message: M, pieces: list[Piece], kept: list[Kept]) -> M:
        unchanged = {id(one.piece) for one in kept if not one.is_changed}
        altered = [piece for piece in pieces if id(piece) not in unchanged]
        if not altered:
            return message
        return self.rebuild(message, kept, all(map(is_thinking, altered)))


def text_block(text: str) -> Message:
    return {"type": "text", "text": text}


def thinking_block(text: str) -> Message:
    return {"type": "thinking", "thinking": text, "signature": ""}


def call_block(call_id: str, tool: str, arguments: Any) -> Message:
    return {"type": "tool_use", "id": call_id, "name": tool, "input": arguments}


def result_block(call_id: str, content: Any, failed: bool) -> Message:
    return {"type": "tool_result", "tool_use_id": call_id, "content": content, "is_error": failed}


def media_block(media_type: str, source: Message) -> Message:
    """An image, or any other file. `source` holds its base64 `data`, its `url` or its `file_id`."""
    kind = "image" if media_type.startswith("image") else "document"
    if "data" in source:
        return {"type": kind, "source": {"type": "base64", "media_type": media_type, **source}}
    if "url" in source:
        return {"type": kind, "source": {"type": "url", **source}}
    return {"type": kind, "source": {"type": "file", **source}}


def opaque_block(content: Any) -> Message:
    """A part that Pageout can only count, archive, and keep or drop whole."""
    return {"type": "framework_part", "content": content}


def is_thinking(piece: Piece) -> bool:
    return bool(piece.block["type"] == "thinking")


def _history(pieces: list[Piece]) -> list[Message]:
    history: list[Message] = []
    for piece in pieces:
        if not history or history[-1]["role"] != piece.role:
            history.append({"role": piece.role, "content": []})
        history[-1]["content"].append(piece.block)
    return history


def _trace(
    entries: list[Entry], sources: list[int | None], pieces: list[Piece]
) -> Iterator[tuple[Piece | None, Entry]]:
    """Each entry with its piece. A call or result that came back from the archive is found by its id."""
    by_id = _calls_and_results(pieces)
    for entry, source in zip(entries, sources, strict=True):
        if source is None:
            yield by_id.get((entry.kind, entry.call_id)), entry
        else:
            yield pieces[source], entry


def _calls_and_results(pieces: list[Piece]) -> dict[tuple[str, str], Piece | None]:
    """By kind and call id. Some providers use an id again, and then it finds none."""
    found: dict[tuple[str, str], Piece | None] = {}
    for piece in pieces:
        match piece.block:
            case {"type": "tool_use", "id": call_id}:
                key = "call", call_id
            case {"type": "tool_result", "tool_use_id": call_id}:
                key = "result", call_id
            case _:
                continue
        found[key] = None if key in found else piece
    return found


def _message_index(traced: tuple[Piece | None, Entry]) -> int | None:
    piece, _ = traced
    if piece is None:
        return None
    return piece.message_index


def _kept(piece: Piece, entry: Entry) -> Kept:
    original = ANTHROPIC.entry(piece.role, piece.block, None, True)
    return Kept(piece, entry, entry.shortened or entry.text != original.text)
