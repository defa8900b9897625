"""A compacted history as JSON that points at the caller's entries, and holds only what differs from them.

So a view shows what the caller sends now, with today's system prompt and cache marks, and stores no image twice.
"""

from dataclasses import fields, replace
from typing import Any, NamedTuple

from pageout.archive.views.outline import Address, Outline
from pageout.conversation.entry import Entry
from pageout.protocols import Wire

_FIELDS = [field.name for field in fields(Entry) if field.name != "number"]
_BLANK = Entry("user", "user")


class Kept(NamedTuple):
    """An entry of a compacted history."""

    entry: Entry
    source: int | None
    """Its index among the caller's entries."""


class Item(NamedTuple):
    """A kept entry as it is stored."""

    address: Address | None
    changes: dict[str, Any]


def item_for(kept: Kept, outline: Outline) -> Item:
    entry, source = kept
    address, base = None, _BLANK
    if source is not None:
        address, base = outline.address_of(source), outline.entry(source)
    if entry.block != base.block:
        entry = _with_least_block(entry, base, outline.wire)
    changes = {}
    for name in _FIELDS:
        if getattr(entry, name) != getattr(base, name):
            changes[name] = getattr(entry, name)
    return Item(address, changes)


def kept_for(item: Item, outline: Outline) -> Kept | None:
    """None for thinking that the caller no longer sends."""
    if item.address is None:
        return Kept(replace(_BLANK, **item.changes), None)
    source = outline.index_at(item.address)
    if source is None:
        return None
    entry = outline.entry(source)
    if item.changes:
        entry = replace(entry, **item.changes)
    return Kept(entry, source)


def _with_least_block(entry: Entry, base: Entry, wire: Wire) -> Entry:
    """A shortened entry's block holds the whole original. Swap it for a cheaper one that is sent the same."""
    if entry.shortened:
        sent = wire.join([entry])
        for other in (base, *wire.split(sent)):
            lighter = replace(entry, block=other.block)
            if other.block is not None and wire.join([lighter]) == sent:
                entry = lighter
                break
    if entry.block is base.block:
        return entry
    # A stored mark would stay when the caller moves its own, and a request may have only four.
    return wire.without_cache_mark(entry)
