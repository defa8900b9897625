"""What is sent in place of the beginning of a history, kept unchanged from one compaction to the next.

A view holds live text, secrets included, and the store must not. So it is saved encrypted, under a key made from the
messages that it replaces: only OpenCode's own copy of them opens it, and an undo past it makes it void.
"""

import hashlib
import json
import os
import struct
import zlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from pageout.archive.forgotten import Forgotten
from pageout.conversation.entry import Message
from pageout.session import Session

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

_TEXT_FIELDS = ("text", "input", "output", "error", "title", "metadata")
_NONCE_BYTES = 12
_HEADER = struct.Struct(f">I{_NONCE_BYTES}s")


class View(NamedTuple):
    covered: int
    """How many of the host's messages it replaces."""
    messages: list[Message]


NO_VIEW = View(0, [])


class SavedView:
    """A small value of the session: the count of covered messages, a nonce and the ciphertext."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._forgotten = Forgotten(session.store)

    def save(self, view: View, history: Sequence[Message]) -> View:
        """Gives the view as it was saved: without the text that the user had Pageout forget."""
        view = self._scrub_view(view)
        nonce, plain = os.urandom(_NONCE_BYTES), zlib.compress(json.dumps(view.messages).encode())
        sealed = _cipher(history[: view.covered]).encrypt(nonce, plain, None)
        self._session.store.put_value("view", self._session.name, _HEADER.pack(view.covered, nonce) + sealed)
        return view

    def load(self, history: Sequence[Message]) -> View:
        data = self._session.store.value("view", self._session.name)
        if data is None:
            return NO_VIEW
        from cryptography.exceptions import InvalidTag

        try:
            covered, nonce = _HEADER.unpack_from(data)
            plain = _cipher(history[:covered]).decrypt(nonce, data[_HEADER.size :], None)
        except (InvalidTag, struct.error):
            return NO_VIEW
        view = View(covered, json.loads(zlib.decompress(plain)))
        # Editing it would break the thinking signed since, so one that holds newly forgotten text is made again.
        if self._scrub_view(view) != view:
            return NO_VIEW
        return view

    def _scrub_view(self, view: View) -> View:
        messages = [{**message, "parts": list(map(self._scrub, message["parts"]))} for message in view.messages]
        return View(view.covered, messages)

    def _scrub(self, holder: Message) -> Message:
        """A part, or a tool part's state. Its structure and its media stay."""
        texts = {field: self._forgotten.remove_within(holder[field]) for field in _TEXT_FIELDS if field in holder}
        if "state" in holder:
            texts["state"] = self._scrub(holder["state"])
        return holder | texts


def _cipher(covered: Sequence[Message]) -> "AESGCM":
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    key = hashlib.sha256()
    for message in covered:
        key.update(json.dumps([message["info"]["id"], *filter(None, map(_stable_content, message["parts"]))]).encode())
    return AESGCM(key.digest())


def _stable_content(part: Message) -> Any:
    """OpenCode goes on changing a message's other fields, and adds reminders that it does not store."""
    if part["type"] == "tool":
        return [part["state"].get(field) for field in ("input", "output", "error")]
    if part.get("synthetic"):
        return None
    return part.get("text")
