"""The public keys of the operator's issuer, from a JWKS URL or a file. They are read again as they rotate."""

import ipaddress
import math
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import anyio
import jwt
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import load_pem_public_key

from pageout.errors import BadInput
from pageout.mcp.service.refusals import Outage

_FRESH_SECONDS = 300
# While the issuer is down, the keys that it last published are good for this long.
_STALE_SECONDS = 3_600
# Anyone can send a token with an unknown key id, and each such token has the keys read again.
_PAUSE_SECONDS = 1
_TIMEOUT_SECONDS = 5
_FAULTS = (jwt.PyJWTError, OSError, ValueError, UnsupportedAlgorithm)
_ISSUER_IS_DOWN = "The keys of the token's issuer cannot be read just now. Try again."


class _Key(NamedTuple):
    id: str | None
    public_key: Any


class IssuerKeys:
    def __init__(self, source: str) -> None:
        """Raises `BadInput` for a URL that is not safe, or a file that cannot be used."""
        self._source = source
        self._is_url = "://" in source
        self._keys: list[_Key] = []
        self._read_at = self._tried_at = -math.inf
        self._fault: Exception | None = None
        self._reading = anyio.Lock()
        self._thread = anyio.CapacityLimiter(1)
        if self._is_url:
            _check_url(source)
            return
        try:
            self._read()
        except _FAULTS as error:
            raise BadInput(f"jwt_keys: {source} is neither a public key in PEM nor a JWKS: {error}") from None

    async def candidates(self, key_id: str | None) -> list[Any]:
        """The keys that a token with this `kid` may be signed with. Raises `Outage` if that cannot be known."""
        known = self._known(key_id)
        is_fresh = time.monotonic() - self._read_at < _FRESH_SECONDS
        if known and (is_fresh or self._reading.locked()):
            return known
        await self._read_again()
        known = self._known(key_id)
        if not known and self._fault:
            raise Outage(_ISSUER_IS_DOWN) from self._fault
        return known

    def _known(self, key_id: str | None) -> list[Any]:
        if time.monotonic() - self._read_at > _STALE_SECONDS:
            return []
        return [key.public_key for key in self._keys if key_id is None or key.id in (None, key_id)]

    async def _read_again(self) -> None:
        """All who wait share the first reading that starts after they asked."""
        asked_at = time.monotonic()
        async with self._reading:
            if self._tried_at > asked_at:
                return
            await anyio.sleep(max(0, self._tried_at + _PAUSE_SECONDS - time.monotonic()))
            self._tried_at = time.monotonic()
            try:
                self._keys = await anyio.to_thread.run_sync(self._read, limiter=self._thread)
            except _FAULTS as error:
                self._fault = error
            else:
                self._fault, self._read_at = None, self._tried_at

    def _read(self) -> list[_Key]:
        if self._is_url:
            client = jwt.PyJWKClient(self._source, cache_jwk_set=False, timeout=_TIMEOUT_SECONDS)
            return _signing_keys(client.get_jwk_set())
        text = Path(self._source).expanduser().read_text("utf-8-sig")
        if text.lstrip().startswith("{"):
            return _signing_keys(jwt.PyJWKSet.from_json(text))
        return [_Key(None, load_pem_public_key(text.encode()))]


def _signing_keys(published: jwt.PyJWKSet) -> list[_Key]:
    return [_Key(key.key_id, key.key) for key in published.keys if key.public_key_use in (None, "sig")]


def _check_url(url: str) -> None:
    """Whoever can change the keys on their way can be any tenant."""
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme == "https" and parts.hostname:
            return
        if parts.scheme == "http" and _is_loopback(parts.hostname or ""):
            return
    raise BadInput("jwt_keys must be an https:// URL, an http:// URL on loopback, or a file.")


def _is_loopback(host: str) -> bool:
    return host == "localhost" or ipaddress.ip_address(host).is_loopback
