"""Where an entry comes from, and whether its file was changed afterwards."""

import json
from typing import NamedTuple

from pageout.archive.branch import Branch
from pageout.archive.transcript import Transcript
from pageout.compaction.excerpts import one_line
from pageout.conversation.entry import KIND_LABELS, Entry
from pageout.heuristics.actions import action_of, file_key, same_file
from pageout.search.word_index import file_name


class Origin(NamedTuple):
    label: str
    changed: int = 0
    """The entry that last changed its file, if that came later."""


def origins(transcript: Transcript, branch: Branch, entries: list[Entry]) -> list[Origin]:
    results = json.dumps([entry.number for entry in entries if entry.kind == "result"])
    call_numbers = dict(transcript.select("n, call", "n in (select value from json_each(?))", results))
    calls = transcript.entries(call_numbers.values())
    return [
        _origin(
            transcript, branch, entry, entry if entry.kind == "call" else calls.get(call_numbers.get(entry.number, 0))
        )
        for entry in entries
    ]


def _origin(transcript: Transcript, branch: Branch, entry: Entry, call: Entry | None) -> Origin:
    if not call:
        return Origin(KIND_LABELS.get(entry.kind, entry.kind))
    action = action_of(call)
    target = file_key(action.target) if action.paths == (action.target,) else one_line(action.target, 60)
    sql = "select n, path from changes where session = ? and file = ? and n > ? order by n desc limit 20"
    rows = (
        transcript.db.execute(sql, [transcript.row.id, file_name(p), entry.number]).fetchall() for p in action.paths[:5]
    )
    changes = (
        next((number for number, changed in found if number in branch and same_file(path, changed)), 0)
        for path, found in zip(action.paths, rows, strict=False)
    )
    label = f"{'call' if entry is call else 'output of'} {call.tool} {target}"
    return Origin(one_line(label, 140), max(changes, default=0))
