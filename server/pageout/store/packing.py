"""Entries to archive records and back: secrets out, media into files named by hash."""

from functools import cached_property
from pathlib import Path
from typing import Any

from pageout.conversation.entry import Entry, check_depth
from pageout.conversation.notes import Note
from pageout.conversation.secrets import redact
from pageout.errors import BadInput
from pageout.formats import STORED_WIRES
from pageout.formats.media import is_opaque
from pageout.store import files
from pageout.store.archive import Record
from pageout.store.fingerprints import digest
from pageout.store.forgotten import Forgotten

_MEDIA_KEYS = frozenset({"data", "url", "image_url", "file_data", "result", "signature", "encrypted_content"})
_BLOB_CHARS = 4_096
_PLAIN_KEYS = frozenset({"type", "role", "id", "tool_use_id", "tool_call_id", "call_id"})

Place = list[str | int]


class Packer:
    def __init__(self, home: Path) -> None:
        self._home = home
        self._unsaved: dict[str, str] = {}

    @cached_property
    def forgotten(self) -> Forgotten:
        return Forgotten(self._home)

    def clean(self, text: str) -> str:
        return self.forgotten.remove_from(redact(text))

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
            record["item"] = True
        elif entry.opens and len(entry.head) > 1:
            record["message"] = self.cleaned(entry.head, [], None)
        blobs: list[tuple[Place, str]] = []
        block = entry.text if entry.block is None and not entry.format else entry.block
        record["block"] = self.cleaned(block, ["block"], blobs)
        return record | {"blobs": blobs} if blobs else record

    def cleaned(self, value: Any, place: Place, blobs: list[tuple[Place, str]] | None) -> Any:
        if isinstance(value, str):
            key = place[-1] if place else None
            if key in _PLAIN_KEYS and len(place) <= 2:
                return value
            if key not in _MEDIA_KEYS or not is_opaque(value):
                return self.clean(value)
            if blobs is None or len(value) < _BLOB_CHARS:
                return value
            name = digest(value, 40)
            self._unsaved[name] = value
            blobs.append((place, name))
            return ""
        check_depth(len(place) - 3)
        if isinstance(value, dict):
            return {self.clean(str(key)): self.cleaned(item, [*place, key], blobs) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.cleaned(item, [*place, index], blobs) for index, item in enumerate(value)]
        if value is None or isinstance(value, int | float):
            return value
        raise BadInput(f"A message holds a {type(value).__name__}, which is not JSON. Convert it to text or base64.")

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
    elif kind == "note":
        entry = Note(**block).entry()
    else:
        entry = Entry(kind, role, block["text"] if isinstance(block, dict) else block, block=block)
    entry.number = record["n"]
    return entry
