"""Find exact text in one session's archive, where words cannot: parts of words, punctuation, Chinese."""

import json
import mmap
import re
from collections.abc import Iterator

from pageout import files
from pageout.archive.transcript import Transcript

_ENTRY = re.compile(rb'\{"type":"entry","n":(\d+)')
_BLOCK = b'"block":'


def numbers_holding(transcript: Transcript, text: str) -> Iterator[int]:
    """Entries whose JSON holds `text`, newest first. A match may be in a field name, so check each."""
    once = _escaped(text)
    # In the OpenAI formats a call's arguments are JSON inside a string.
    needles = dict.fromkeys([once, _escaped(once), _escaped(json.dumps(text)[1:-1])])
    with transcript.archive.path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        for needle in map(files.utf8, needles):
            end = transcript.row.indexed
            while (at := data.rfind(needle, 0, end)) >= 0:
                end = data.rfind(b"\n", 0, at) + 1
                if (entry := _ENTRY.match(data[end : end + 40])) and data.find(_BLOCK, end, at) >= 0:
                    yield int(entry[1])


def _escaped(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]
