"""Verify JWTs from the operator's own issuer."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import jwt

from pageout.errors import BadInput
from pageout.mcp.service.admission import Grant, StoreThreads, grant_for, this_minute
from pageout.mcp.service.issuer_keys import IssuerKeys
from pageout.protocols import Tenants
from pageout.settings import Settings
from pageout.stores.tenant_names import checked_tenant

# With a symmetric one, whoever knows the public key could sign.
_ALGORITHMS = ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA")
_CLOCK_SKEW_SECONDS = 5
_CONFINED_CLAIM = "pageout_confined"
_SESSION_CLAIM = "pageout_session"


class IssuedTokens:
    def __init__(self, tenants: Tenants, settings: Settings) -> None:
        if not (settings.jwt_issuer and settings.jwt_audience and settings.jwt_keys and settings.jwt_tenant_claim):
            raise BadInput("To verify JWTs, set all of jwt_issuer, jwt_audience, jwt_keys and jwt_tenant_claim.")
        self._tenants = tenants
        self._settings = settings
        self._keys = IssuerKeys(settings.jwt_keys)
        self._threads = StoreThreads()

    async def verify_token(self, token: str) -> Grant | None:
        try:
            header = jwt.get_unverified_header(token)
        except jwt.PyJWTError:
            return None
        if header.get("alg") not in _ALGORITHMS:
            return None
        keys = await self._keys.candidates(header.get("kid"))
        return await self._threads.run(lambda: self._grant(self._claims(token, keys)))

    def _claims(self, token: str, keys: list[Any]) -> dict[str, Any]:
        """Empty unless the token is valid."""
        for key in keys:
            # A key of another type than the algorithm's raises the last two.
            with suppress(jwt.PyJWTError, TypeError, ValueError):
                return jwt.decode(
                    token,
                    key,
                    algorithms=_ALGORITHMS,
                    issuer=[self._settings.jwt_issuer],
                    audience=self._settings.jwt_audience,
                    leeway=_CLOCK_SKEW_SECONDS,
                    options={"require": ["exp", "iss", "aud"]},
                )
        return {}

    def _grant(self, claims: dict[str, Any]) -> Grant | None:
        """A claim of the wrong type makes the token invalid, so that a mistake never widens it."""
        tenant = claims.get(self._settings.jwt_tenant_claim)
        confined = claims.get(_CONFINED_CLAIM, False)
        session = claims.get(_SESSION_CLAIM)
        names_a_session = isinstance(session, str) and session != ""
        if not isinstance(tenant, str) or not isinstance(confined, bool):
            return None
        if _SESSION_CLAIM in claims and not names_a_session:
            return None
        try:
            checked_tenant(tenant)
        except BadInput:
            return None
        admission = self._tenants.admit(tenant, this_minute())
        return grant_for(replace(admission, confined=confined or names_a_session), session)
