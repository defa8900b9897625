"""Gather from the store what a plan may draw on."""

import json
import zlib
from functools import partial

from pageout.archive.catch_up import follows_log
from pageout.archive.draft import Draft
from pageout.archive.transcript import Transcript
from pageout.compaction.ledger import Ledger
from pageout.compaction.past import Past
from pageout.conversation.notes import fold_notes
from pageout.stores.local.index import transaction
from pageout.stores.local.pins import all_pins

# The newest, and one to fall back on after a rewind.
_LEDGERS_KEPT = 2


def recollect(draft: Draft) -> Past:
    transcript = draft.transcript
    ledger = _saved_ledger(draft)
    ledger.fold(draft.walk(after=ledger.through))
    notes = draft.asides("note")
    return Past(
        session=transcript.name,
        ledger=ledger,
        load=draft.entries,
        load_whole=partial(draft.entries, media=True),
        note=fold_notes(notes),
        note_number=notes[-1].number if notes else 0,
        pins=pinned_rules(transcript),
        host_repeats_briefings=follows_log(transcript),
        narratives=draft.asides("narrative", newest=12),
    )


def pinned_rules(transcript: Transcript) -> list[str]:
    return [pin.rule for pin in all_pins(transcript.home) if pin.applies_to(transcript.project, transcript.name)]


def _saved_ledger(draft: Draft) -> Ledger:
    sql = "select n, ledger from ledgers where session = ? order by n desc"
    for number, packed in draft.transcript.db.execute(sql, [draft.transcript.row.id]).fetchall():
        if draft.branch.passes(number) and (ledger := Ledger.restored(json.loads(zlib.decompress(packed)))):
            return ledger
    return Ledger()


def save_ledger(transcript: Transcript, ledger: Ledger) -> None:
    packed = zlib.compress(json.dumps(ledger.saved(), separators=(",", ":")).encode(), 1)
    db, session = transcript.db, transcript.row.id
    with transaction(db):
        db.execute("insert or replace into ledgers values (?, ?, ?)", [session, ledger.through, packed])
        db.execute(
            "delete from ledgers where session = ?1 and rowid not in"
            " (select rowid from ledgers where session = ?1 order by rowid desc limit ?2)",
            [session, _LEDGERS_KEPT],
        )
