"""Load from the store what a plan may draw on, and cache the ledger for the next time."""

import marshal
import zlib
from contextlib import suppress
from functools import partial

from pageout.archive.catch_up import follows_log
from pageout.archive.draft import Draft
from pageout.archive.transcript import Transcript
from pageout.compaction.ledger import Ledger
from pageout.compaction.past import Past
from pageout.projects import stored_pins

BRIEFINGS_FOLLOW = "briefings follow the checkpoint"
"""The state that a host's adapter sets for `Past.briefings_follow`."""

# The newest, and one to fall back on after a rewind.
_LEDGERS_KEPT = 2
_MOST_NARRATIVES = 12
_MARSHAL_VERSION = 4

# The next compaction is mostly of the same session. It takes the ledger out, since it goes on to change it.
_last_saved: dict[bytes, Ledger] = {}


def load_past(draft: Draft) -> Past:
    transcript = draft.transcript
    ledger = _cached_ledger(draft)
    ledger.fold(draft.walk(after=ledger.through))
    return Past(
        session=transcript.name,
        ledger=ledger,
        load=draft.entries,
        load_whole=partial(draft.entries, media=True),
        notes=draft.asides("note"),
        pins=pinned_rules(transcript),
        host_repeats_briefings=follows_log(transcript),
        briefings_follow=bool(transcript.state(BRIEFINGS_FOLLOW)),
        narratives=draft.asides("narrative", newest=_MOST_NARRATIVES),
    )


def pinned_rules(transcript: Transcript) -> list[str]:
    pins = stored_pins(transcript.connection.store)
    return [pin.rule for pin in pins if pin.applies_to(transcript.project, transcript.name)]


def _cached_ledger(draft: Draft) -> Ledger:
    """The newest that was folded from this branch, or else an empty one."""
    for through, packed in draft.transcript.stored.ledgers():
        if not draft.branch.passes(through):
            continue
        # A damaged one is folded again.
        with suppress(zlib.error, EOFError, ValueError, TypeError, LookupError, AttributeError):
            ledger = _last_saved.pop(packed, None) or Ledger.restored(marshal.loads(zlib.decompress(packed)))
            if ledger:
                return ledger
    return Ledger()


def save_ledger(transcript: Transcript, ledger: Ledger) -> None:
    try:
        # Several times faster than JSON, both ways.
        saved = marshal.dumps(ledger.saved(), _MARSHAL_VERSION)
    except ValueError:
        # A call's arguments hold a subclass, such as an enum. The ledger is then folded again.
        return
    packed = zlib.compress(saved, zlib.Z_BEST_SPEED)
    transcript.stored.put_ledger(ledger.through, packed, keep=_LEDGERS_KEPT)
    _last_saved.clear()
    _last_saved[packed] = ledger
