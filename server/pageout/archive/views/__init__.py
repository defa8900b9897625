"""Views: what is sent in place of the beginning of a full history, from one compaction to the next.

Hooks import this, so it stays light: it needs no tokenizer, and of the store only one small value.
"""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pageout.archive.forgotten import Forgotten
from pageout.archive.views import sealing
from pageout.archive.views.outline import Outline, bytes_of
from pageout.archive.views.recipe import Item, Kept, item_for, kept_for
from pageout.conversation.entry import Message
from pageout.protocols import Store, Wire


@dataclass
class View:
    """A compaction, applied to the history that the caller sends now."""

    id: str
    kept: list[Kept]
    """What stands for the caller's first messages."""
    messages_covered: int
    entries_covered: int
    seen: int
    """How many counted entries the history had when it was compacted."""
    is_repeat: bool
    """Whether this is that very history, with nothing added or changed."""
    about: dict[str, Any]
    """What its maker said about the compaction. Empty if it is none."""


class Views:
    """A session's views of one history."""

    def __init__(self, store: Store, session: str, messages: list[Message], wire: Wire) -> None:
        self._store = store
        self._session = session
        self.outline = Outline(messages, wire)
        self._continued = ""
        """The view whose compacted history the caller went on from."""

    def matching(self) -> Iterator[View]:
        """The views of this very history, the one that reaches furthest first."""
        saved = sealing.load(self._store, self._session)
        if saved and self._goes_on_from(saved[0]):
            self._continued = saved[0].id
            return
        for sealed in sorted(saved, key=lambda sealed: -sealed.covered):
            if not self.outline.has(sealed.covered):
                continue
            content = sealing.unseal(sealed, self.outline.key(sealed.covered))
            if content is None:
                continue
            view = self._apply(sealed, content)
            if not self._holds_newly_forgotten(view, content["forgotten"]):
                yield view

    def save(self, kept: Sequence[Kept], parent: View | None, about: dict[str, Any], passing: int = 0) -> None:
        """Make `kept` the view of this history. Where calls may overlap, call it inside `writing`.

        The last `passing` of them end the caller's history too, and may change or go without making the view void.
        """
        outline = self.outline
        seen = outline.count()
        covered = seen
        if passing:
            covered = outline.rank_of(kept[-passing].source or 0)
        if not covered:
            return
        last_covered = outline.index_of(covered - 1)
        items = [item_for(one, outline) for one in kept if one.source is None or one.source <= last_covered]
        content = {"items": items, "seen": seen, "whole": outline.key(seen).hex(), "about": about}
        content["forgotten"] = len(self._store.forgotten_texts())
        view_id, ciphertext = sealing.seal(content, outline.key(covered))
        parent_id = parent.id if parent else self._continued
        telltale = self._telltale(outline.wire.join(one.entry for one in kept))
        sealing.add(self._store, self._session, sealing.Sealed(view_id, parent_id, covered, telltale, ciphertext))

    def _apply(self, sealed: sealing.Sealed, content: dict[str, Any]) -> View:
        outline = self.outline
        kept = list(filter(None, (kept_for(Item(*item), outline) for item in content["items"])))
        end = outline.index_of(sealed.covered - 1) + 1
        message, place = outline.place_of(end - 1)
        for entry in outline.entries_of(message)[place + 1 :]:
            kept.append(Kept(entry, end))
            end += 1
        seen = content["seen"]
        is_as_long = outline.has(seen) and not outline.has(seen + 1)
        is_repeat = is_as_long and bool(content["about"]) and outline.key(seen).hex() == content["whole"]
        return View(sealed.id, kept, message + 1, end, seen, is_repeat, content["about"])

    def _holds_newly_forgotten(self, view: View, forgotten_then: int) -> bool:
        """Editing it would break the thinking that was signed since, so such a view is made again."""
        if len(self._store.forgotten_texts()) == forgotten_then:
            return False
        forgotten = Forgotten(self._store)
        return any(forgotten.is_in(kept.entry.text) for kept in view.kept)

    def _telltale(self, compacted: Sequence[Message]) -> list[int]:
        for index, (sent, given) in enumerate(zip(compacted, self.outline.messages, strict=False)):
            if sent != given:
                return [index, _checksum(sent)]
        return []

    def _goes_on_from(self, sealed: sealing.Sealed) -> bool:
        """Spares a caller that goes on from the compacted history the work of looking for a view."""
        if not sealed.telltale:
            return False
        index, checksum = sealed.telltale
        return index < len(self.outline.messages) and _checksum(self.outline.messages[index]) == checksum


def _checksum(message: Message) -> int:
    return zlib.crc32(bytes_of(message))
