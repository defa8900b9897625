"""Views at rest. A view may quote live text, secrets included, and the store must not show them.

So each is encrypted under a key made from the entries that it replaces. Only the caller's own copy of them opens it,
and a rewind or an edit among them makes it void.
"""

import base64
import json
import os
import zlib
from typing import Any, NamedTuple

from pageout.protocols import Store

_NONCE_BYTES = 12
# Several conversations may share a session, and each has a view and the one before it.
_MOST_VIEWS = 16


class Sealed(NamedTuple):
    id: str
    """Also its nonce."""
    parent: str
    """The view that was compacted to make this one, if any."""
    covered: int
    """How many of the caller's counted entries it replaces."""
    telltale: list[int]
    """The index and checksum of a message that only the compacted history has."""
    ciphertext: str


def seal(content: Any, key: bytes) -> tuple[str, str]:
    """Gives a new id and the ciphertext."""
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    nonce = os.urandom(_NONCE_BYTES)
    plain = zlib.compress(json.dumps(content).encode(), zlib.Z_BEST_SPEED)
    return nonce.hex(), base64.b64encode(AESGCM(key).encrypt(nonce, plain, None)).decode()


def unseal(view: Sealed, key: bytes) -> Any:
    """None if the key is another history's, or the view is damaged."""
    from cryptography.exceptions import InvalidTag
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    try:
        plain = AESGCM(key).decrypt(bytes.fromhex(view.id), base64.b64decode(view.ciphertext), None)
    except (InvalidTag, ValueError):
        return None
    return json.loads(zlib.decompress(plain))


def load(store: Store, session: str) -> list[Sealed]:
    """Newest first. A view can be made again, so a value that cannot be read counts as none."""
    saved = store.value("view", session)
    if saved is None:
        return []
    try:
        return [Sealed(**fields) for fields in json.loads(saved)]
    except (ValueError, TypeError):
        return []


def add(store: Store, session: str, view: Sealed) -> None:
    """Store a view. Its parent stays, for a rewind, and the one before that goes."""
    views = load(store, session)
    outdated = {other.parent for other in views if other.id == view.parent}
    # Another conversation may have branched off there, and still send it.
    outdated -= {other.parent for other in views if other.id != view.parent}
    kept = [view, *(other for other in views if other.id not in outdated)]
    store.put_value("view", session, json.dumps([one._asdict() for one in kept[:_MOST_VIEWS]]).encode())
