"""Entries to records and back: secrets out, and media into blobs named by hash."""

from functools import partial
from typing import Any, cast

from pageout.archive.fingerprints import digest
from pageout.archive.forgotten import Forgotten
from pageout.archive.records import EntryContent, EntryRecord, Place
from pageout.archive.rewriting import keep_media, rewrite
from pageout.conversation.entry import Entry, Message
from pageout.conversation.notes import Note
from pageout.protocols import Store
from pageout.redaction.placeholders import redact_field
from pageout.wires import STORED_WIRES

_LEAST_BLOB_CHARS = 4_096
_BLOB_NAME_CHARS = 40


class Packer:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._unsaved: dict[str, str] = {}
        self.unsaved_chars = 0
        self.forgotten = Forgotten(store)

    def clean(self, text: str, field: str = "") -> str:
        """The text without secrets and without what the user asked to forget."""
        return self.forgotten.remove_from(redact_field(text, field), field)

    def pack(self, entry: Entry) -> EntryContent:
        """What is stored of an entry. Its media wait for `save_blobs`."""
        content: dict[str, Any] = {"kind": entry.kind, "role": entry.role}
        if entry.format:
            content["format"] = entry.format
        if entry.kind == "call":
            content["tool"] = self.clean(entry.tool)
        if entry.failed:
            content["failed"] = True
        if entry.day:
            content["day"] = entry.day
        if entry.speaker:
            content["speaker"] = self.clean(entry.speaker)
        if not entry.opens:
            content["continues"] = True
        if entry.head is None and entry.format:
            content["item"] = True
        if entry.head is not None and entry.opens and len(entry.head) > 1:
            content["message"] = rewrite(entry.head, self.clean, keep_media, [])

        block = entry.block
        if block is None and not entry.format:
            block = entry.text
        blobs: list[tuple[Place, str]] = []
        # Most stores have forgotten nothing, and this runs for every string.
        clean = self.clean if self.forgotten.version else redact_field
        content["block"] = rewrite(block, clean, partial(self._set_aside, blobs), ["block"])
        if blobs:
            content["blobs"] = blobs
        # Built field by field, so that a line has its block last, where the search for exact text expects it.
        return cast(EntryContent, content)

    def _set_aside(self, blobs: list[tuple[Place, str]], data: str, place: Place) -> str:
        if len(data) < _LEAST_BLOB_CHARS:
            return data
        name = digest(data, _BLOB_NAME_CHARS)
        self._unsaved[name] = data
        self.unsaved_chars += len(data)
        blobs.append((place, name))
        return ""

    def save_blobs(self) -> None:
        """Call it before storing the records that name them."""
        while self._unsaved:
            self._store.put_blob(*self._unsaved.popitem())
        self.unsaved_chars = 0

    def fill_in_media(self, record: EntryRecord) -> bool:
        """Put each blob back in its place in the record. False if one is missing or altered."""
        for place, name in record.get("blobs", ()):
            data = self._unsaved[name] if name in self._unsaved else self._store.blob(name)
            if data is None or digest(data, _BLOB_NAME_CHARS) != name:
                return False
            holder: Any = record
            for key in place[:-1]:
                holder = holder[key]
            holder[place[-1]] = data
        return True


def is_stored_as_it_is(entry: Entry, record: EntryRecord) -> bool:
    """Whether the entry can stand for what its record unpacks to."""
    says_what_its_block_does = bool(entry.format) and not entry.shortened and entry.kind != "thinking"
    return says_what_its_block_does and "message" not in record and not entry.speaker and record["block"] == entry.block


def unpack(record: EntryRecord) -> Entry:
    kind, role, block = record["kind"], record["role"], record["block"]
    wire = STORED_WIRES.get(record.get("format", ""))
    if wire:
        entry = wire.entry(role, block, _head_of(record), "continues" not in record)
        entry.kind = kind
        entry.failed = "failed" in record
        if "blobs" in record and not entry.hidden_tokens:
            # Media that were not loaded still make it more than its text.
            entry.hidden_tokens = 1
    elif kind == "note":
        entry = Note(**block).entry()
    elif isinstance(block, dict):
        entry = Entry(kind, role, block["text"], block=block)
    else:
        entry = Entry(kind, role, block, block=block)
    entry.number = record["n"]
    entry.day = record.get("day", "")
    entry.speaker = record.get("speaker", entry.speaker)
    return entry


def _head_of(record: EntryRecord) -> Message | None:
    if "item" in record:
        return None
    return record.get("message", {"role": record["role"]})
