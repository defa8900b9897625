"""Entries to archive records and back: secrets out, media into files named by hash."""

from functools import cached_property, partial
from pathlib import Path
from typing import Any

from pageout import files
from pageout.archive.fingerprints import digest
from pageout.archive.forgotten import Forgotten
from pageout.archive.rewriting import Place, as_it_is, rewritten
from pageout.conversation.entry import Entry
from pageout.conversation.notes import Note
from pageout.redaction.placeholders import redact_field
from pageout.stores.local.archive_file import Record
from pageout.wires import STORED_WIRES

_BLOB_CHARS = 4_096


class Packer:
    def __init__(self, home: Path) -> None:
        self._home = home
        self._unsaved: dict[str, str] = {}

    @cached_property
    def forgotten(self) -> Forgotten:
        return Forgotten(self._home)

    def clean(self, text: str, field: str = "") -> str:
        return self.forgotten.remove_from(redact_field(field, text))

    def pack(self, entry: Entry) -> Record:
        record: Record = {"kind": entry.kind, "role": entry.role}
        if entry.format:
            record["format"] = entry.format
        if entry.kind == "call":
            record["tool"] = self.clean(entry.tool)
        if entry.failed:
            record["failed"] = True
        if not entry.opens:
            record["continues"] = True
        if entry.head is None:
            record |= {"item": True} if entry.format else {}
        elif entry.opens and len(entry.head) > 1:
            record["message"] = rewritten(entry.head, self.clean, as_it_is, [])
        blobs: list[tuple[Place, str]] = []
        block = entry.text if entry.block is None and not entry.format else entry.block
        record["block"] = rewritten(block, self.clean, partial(self._set_aside, blobs), ["block"])
        return record | {"blobs": blobs} if blobs else record

    def _set_aside(self, blobs: list[tuple[Place, str]], data: str, place: Place) -> str:
        if len(data) < _BLOB_CHARS:
            return data
        self._unsaved[name := digest(data, 40)] = data
        blobs.append((place, name))
        return ""

    def blob_path(self, name: str) -> Path:
        return self._home / "blobs" / name

    def save_blobs(self) -> None:
        """Before the records that name them."""
        while self._unsaved:
            name, data = self._unsaved.popitem()
            if self.blob_path(name).exists():
                # Tells a concurrent `gc` that it is in use again.
                self.blob_path(name).touch()
            else:
                files.write_whole(self.blob_path(name), [data.encode()])

    def with_media(self, record: Record) -> Record:
        for place, name in record.get("blobs", ()):
            holder: Any = record
            for key in place[:-1]:
                holder = holder[key]
            holder[place[-1]] = self._unsaved.get(name) or self.blob_path(name).read_text()
        return record


def unpack(record: Record) -> Entry:
    kind, role, block = record["kind"], record["role"], record["block"]
    if wire := STORED_WIRES.get(record.get("format", "")):
        head = None if "item" in record else record.get("message") or {"role": role}
        entry = wire.entry(role, block, head, "continues" not in record)
        entry.kind, entry.failed = kind, "failed" in record
        # Media that were not loaded still make it more than its text.
        entry.hidden_tokens = entry.hidden_tokens or int("blobs" in record)
    elif kind == "note":
        entry = Note(**block).entry()
    else:
        entry = Entry(kind, role, block["text"] if isinstance(block, dict) else block, block=block)
    entry.number = record["n"]
    return entry
