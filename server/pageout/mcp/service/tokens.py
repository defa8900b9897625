"""Pageout's own bearer tokens, of which the store keeps only a hash, and the limits that apply to a tenant."""

import hashlib
import math
import secrets
import time

from pageout.files import utf8
from pageout.protocols import Limits, Tenants, Token
from pageout.settings import Settings

PREFIX = "pageout_"
MEGABYTE = 2**20
_RANDOM_BYTES = 32
_ID_CHARS = 12


def create_token(tenants: Tenants, tenant: str, confined: bool = False, label: str = "") -> str:
    secret = PREFIX + secrets.token_hex(_RANDOM_BYTES)
    tenants.add_token(Token(hash_of(secret), tenant, confined, label, int(time.time())))
    return secret


def hash_of(secret: str) -> str:
    """A token is random, so it needs neither a salt nor a slow hash."""
    return hashlib.sha256(utf8(secret)).hexdigest()


def id_of(hash_: str) -> str:
    """What a token is listed and revoked by."""
    return hash_[:_ID_CHARS]


def rate_limit(own: Limits, settings: Settings) -> int:
    """A tenant's requests per minute. 0 means no limit."""
    if own.requests_per_minute is None:
        return settings.requests_per_minute
    return own.requests_per_minute


def quota_bytes(own: Limits, settings: Settings) -> int:
    """What a tenant may store. 0 means no limit."""
    if own.quota_bytes is None:
        return bytes_in(settings.quota_mb)
    return own.quota_bytes


def bytes_in(megabytes: float) -> int:
    """Rounded up, since 0 would mean no limit."""
    return math.ceil(megabytes * MEGABYTE)
