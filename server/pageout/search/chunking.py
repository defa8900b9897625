"""The text of an entry as it is searched, and where its chunks begin and end."""

import json
import re

from pageout.archive.chunks import MOST_CHUNKS, Source
from pageout.conversation.entry import Entry

_PROSE_CHUNK_CHARS = 290
_OTHER_CHUNK_CHARS = 4_000
# The places to cut, best first.
_BREAKS = ("\n", ". ", "。", "? ", "! ", " ", "，", "、", ",", ";", "/", '"')

# A run of escapes of characters beyond ASCII, which may be escaped once more.
_ESCAPED_RUN = re.compile(r"\\\\?u(?!00[0-7])[0-9a-fA-F]{4}(?:\\\\?u(?!00[0-7])[0-9a-fA-F]{4})*")
_JSON_OPENING = re.compile(r'^[\[\s]{0,20}\{\s{0,20}"|^\[\s{0,20}"|^"', re.MULTILINE)
# A host may put a few lines of its own before a tool's JSON.
_OPENING_CHARS = 200
_ESCAPES = {"\\n": "\n", "\\r": "\r", "\\t": "\t", '\\"': '"', "\\u003c": "<", "\\u003e": ">", "\\u0026": "&"}


def searched_text(entry: Entry) -> str:
    """An entry's text with JSON's escapes decoded."""
    text = entry.readable()
    if "\\" not in text:
        return text
    if "\\u" in text:
        text = _ESCAPED_RUN.sub(_decode_run, text)
    if entry.kind in ("result", "output") and _JSON_OPENING.search(text, 0, _OPENING_CHARS):
        holds_json = '{\\"' in text
        text = _decode_once(text)
        if holds_json:
            return _decode_once(text)
    return text


def _decode_once(text: str) -> str:
    return "\\".join(map(_decode_escapes, text.split("\\\\")))


def _decode_run(run: re.Match[str]) -> str:
    escapes = run[0].replace("\\\\", "\\")
    decoded: str = json.loads(f'"{escapes}"')
    # Half of a surrogate pair is no character.
    return decoded.encode(errors="replace").decode()


def _decode_escapes(text: str) -> str:
    if "\\" in text:
        for escape, character in _ESCAPES.items():
            text = text.replace(escape, character)
    return text


def chunk_texts(text: str, source: int) -> list[str]:
    """Every chunk of a text, in order."""
    if 0 < len(text) <= _PROSE_CHUNK_CHARS:
        return [text]
    width = _width(text, source)
    chunks: list[str] = []
    start = 0
    while start < len(text):
        end = _start_of(text, len(chunks) + 1, width)
        chunks.append(text[start:end])
        start = end
    return chunks


def chunk_span(text: str, source: int, position: int) -> tuple[int, int]:
    """Where one chunk starts and ends. It is found without cutting the rest."""
    width = _width(text, source)
    return _start_of(text, position, width), _start_of(text, position + 1, width)


def _width(text: str, source: int) -> int:
    usual = _PROSE_CHUNK_CHARS if source == Source.SAID else _OTHER_CHUNK_CHARS
    return max(usual, len(text) // MOST_CHUNKS + 1)


def _start_of(text: str, position: int, width: int) -> int:
    if not position:
        return 0
    latest = position * width
    # A short rest stays with the chunk before it.
    if latest + width // 3 >= len(text):
        return len(text)
    return last_break(text, latest - width // 2, latest)


def last_break(text: str, earliest: int, latest: int) -> int:
    """The best place to cut between two offsets: after a line, or else a sentence, or else a word."""
    for mark in _BREAKS:
        at = text.rfind(mark, earliest, latest)
        if at >= 0:
            return at + len(mark)
    return latest
