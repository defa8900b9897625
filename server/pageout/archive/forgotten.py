"""Text that the user asked to forget, known by a salted hash so that it is kept out without being kept."""

import json
import secrets
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from pageout.archive.fingerprints import FORGOTTEN, digest
from pageout.archive.records import ForgottenText
from pageout.archive.rewriting import keep_media, rewrite
from pageout.protocols import Store
from pageout.redaction.placeholders import redact

# The first characters are stored in the clear, to find the places worth hashing.
_OPENING_CHARS = 2
_SALT_BYTES = 8


class Forgotten:
    """A store's forgotten texts, read when they are first needed."""

    def __init__(self, store: Store) -> None:
        self._store = store

    @cached_property
    def _texts(self) -> list[ForgottenText]:
        return self._store.forgotten_texts()

    @cached_property
    def version(self) -> str:
        return "".join(known["hash"] for known in self._texts)

    def refresh(self) -> None:
        """See what other processes have added."""
        vars(self).pop("_texts", None)
        vars(self).pop("version", None)

    def add(self, forms: Iterable[str]) -> None:
        """Keep these spellings of a text out from now on."""
        salt = secrets.token_hex(_SALT_BYTES)
        added = []
        for form in forms:
            if not self._matching(form):
                opening = form[:_OPENING_CHARS]
                added.append(ForgottenText(opening=opening, length=len(form), salt=salt, hash=digest(salt + form)))
        self._store.add_forgotten_texts(added)
        self.refresh()

    def drop(self, forms: Iterable[str]) -> None:
        """Stop keeping these spellings out, and remove their hashes."""
        known = []
        for form in forms:
            known += self._matching(form)
        self._store.remove_forgotten_texts(known)
        self.refresh()

    def _matching(self, form: str) -> list[ForgottenText]:
        return [known for known in self._texts if _is_hash_of(known, form)]

    def remove_from(self, text: str, field: str = "") -> str:
        """`field` is the name under which a block holds the text."""
        clean = text
        for known in self._texts:
            clean = _remove(known, clean)
        if field == "arguments" and clean != text:
            return self._remove_from_json(text, otherwise=clean)
        return clean

    def _remove_from_json(self, text: str, otherwise: str) -> str:
        """OpenAI's arguments are JSON in a string, which a placeholder in place of a number would break."""
        try:
            value = json.loads(text)
        except ValueError:
            return otherwise
        clean = json.dumps(self.remove_within(value, free=True), ensure_ascii=False)
        return self.remove_from(clean)

    def is_in(self, text: str) -> bool:
        return self.remove_from(text) != text

    def remove_within(self, value: Any, free: bool = False) -> Any:
        """A JSON value without forgotten text. Its structure and its media stay, unless all of it is `free` text."""
        if not self._texts:
            return value
        return rewrite(value, self.remove_from, keep_media, [], free)


def stored_forms(text: str) -> list[str]:
    """How a store may spell a text, longest first.

    It may be redacted, on one line, with other line ends, JSON inside a string, or UTF-16 that was read as bytes.
    """
    lines = text.splitlines()
    forms = set()
    for plain in (text, redact(text), " ".join(text.split()), "\n".join(lines), "\r\n".join(lines), "\0".join(text)):
        for ensure_ascii in (True, False):
            escaped = _escaped(plain, ensure_ascii)
            forms |= {plain, escaped, _escaped(escaped, ensure_ascii)}
    return sorted(forms, key=lambda form: (-len(form), form))


def _escaped(text: str, ensure_ascii: bool) -> str:
    return json.dumps(text, ensure_ascii=ensure_ascii)[1:-1]


def _is_hash_of(known: ForgottenText, text: str) -> bool:
    return digest(known["salt"] + text) == known["hash"]


def _remove(known: ForgottenText, text: str) -> str:
    at = text.find(known["opening"])
    while at >= 0:
        candidate = text[at : at + known["length"]]
        if _is_hash_of(known, candidate):
            return _replace(text, candidate)
        at = text.find(known["opening"], at + 1)
    return text


def _replace(text: str, unwanted: str) -> str:
    """Earlier placeholders stay whole, even if the text is a part of them."""
    if unwanted not in FORGOTTEN:
        return text.replace(unwanted, FORGOTTEN)
    return FORGOTTEN.join(piece.replace(unwanted, FORGOTTEN) for piece in text.split(FORGOTTEN))
