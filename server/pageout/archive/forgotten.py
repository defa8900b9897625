"""Text that the user asked to forget, known by a salted hash so that it is kept out without being kept."""

import json
import secrets
from typing import Any

from pageout.archive.fingerprints import digest
from pageout.archive.records import ForgottenText
from pageout.archive.rewriting import keep_media, rewrite
from pageout.protocols import Store
from pageout.redaction.placeholders import redact

PLACEHOLDER = "[forgotten]"
# The first characters are stored in the clear, to find the places worth hashing.
_OPENING_CHARS = 2
_SALT_BYTES = 8


class Forgotten:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._texts = store.forgotten_texts()

    def add(self, text: str) -> None:
        salt = secrets.token_hex(_SALT_BYTES)
        added = []
        for form in _stored_forms(text):
            opening = form[:_OPENING_CHARS]
            added.append(ForgottenText(opening=opening, length=len(form), salt=salt, hash=digest(salt + form)))
        self._store.add_forgotten_texts(added)
        self._texts += added

    def remove_from(self, text: str) -> str:
        for known in self._texts:
            text = _remove(known, text)
        return text

    def is_in(self, text: str) -> bool:
        return self.remove_from(text) != text

    def remove_within(self, value: Any) -> Any:
        """A copy of a JSON value without forgotten text. Its structure and its media stay."""
        return rewrite(value, lambda text, _: self.remove_from(text), keep_media, [])


def _stored_forms(text: str) -> set[str]:
    """As a store may hold it: redacted, on one line in a title, or as JSON inside an OpenAI call's arguments."""
    forms = set()
    for plain in (text, redact(text), " ".join(text.split())):
        forms.add(plain)
        forms.add(json.dumps(plain)[1:-1])
        forms.add(json.dumps(plain, ensure_ascii=False)[1:-1])
    return forms


def _remove(known: ForgottenText, text: str) -> str:
    at = text.find(known["opening"])
    while at >= 0:
        candidate = text[at : at + known["length"]]
        if digest(known["salt"] + candidate) == known["hash"]:
            return text[:at] + text[at:].replace(candidate, PLACEHOLDER)
        at = text.find(known["opening"], at + 1)
    return text
