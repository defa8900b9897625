"""The `Tenants` on PostgreSQL. All workers share one count of a tenant's requests."""

import json
import threading

import psycopg

from pageout.protocols import Admission, Limits, Token
from pageout.stores.postgres.database import Database, explained
from pageout.stores.postgres.store import USED_BYTES, PostgresStore
from pageout.stores.tenant_names import checked_tenant

# One round trip, which waits for no disk.
_ADMIT = f"""
with caller (tenant, confined) as ({{}}), counted as (
    insert into pageout.requests select tenant, %(minute)s::bigint, 1 from caller
    on conflict (tenant) do update set
        count = case when excluded.minute > requests.minute then 1 else requests.count + 1 end,
        minute = greatest(excluded.minute, requests.minute)
    returning count
)
select caller.tenant, confined, requests_per_minute, quota_bytes, ({USED_BYTES.format("caller.tenant")}), count
from caller cross join counted left join pageout.tenants on tenants.name = caller.tenant
"""
_ADMIT_TOKEN = _ADMIT.format("select tenant, confined from pageout.tokens where hash = %(hash)s and not revoked")
_ADMIT_TENANT = _ADMIT.format("select %(tenant)s::text, false")
_SET_LIMITS = """
insert into pageout.tenants (name, requests_per_minute, quota_bytes) values (%s, %s, %s)
on conflict (name) do update set requests_per_minute = excluded.requests_per_minute, quota_bytes = excluded.quota_bytes
"""
_NAMES = """
select name from pageout.tenants where name <> ''
union select tenant from pageout.tokens union select tenant from pageout.requests
"""


class PostgresTenants:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._checking = threading.Lock()

    def store(self, tenant: str) -> PostgresStore:
        return PostgresStore(self._database, checked_tenant(tenant))

    def admit_token(self, hash: str, minute: int) -> Admission | None:
        for row in self._database.ask(_ADMIT_TOKEN, {"hash": hash, "minute": minute}):
            return _admission(*row)
        return None

    def admit(self, tenant: str, minute: int) -> Admission:
        (row,) = self._database.ask(_ADMIT_TENANT, {"tenant": checked_tenant(tenant), "minute": minute})
        return _admission(*row)

    def add_token(self, token: Token) -> None:
        self._database.ask(
            "insert into pageout.tokens (hash, tenant, confined, label, created) values (%s, %s, %s, %s, %s)"
            " on conflict do nothing",
            [token.hash, checked_tenant(token.tenant), token.confined, json.dumps(token.label), token.created],
        )

    def tokens(self) -> list[Token]:
        tokens = []
        for hash_, tenant, confined, label, created in self._database.ask(
            "select hash, tenant, confined, label, created from pageout.tokens where not revoked"
            " order by created, position"
        ):
            tokens.append(Token(hash_, tenant, confined, json.loads(label), created))
        return tokens

    def revoke_token(self, hash: str) -> bool:
        sql = "update pageout.tokens set revoked = true, label = '' where hash = %s and not revoked returning 1"
        return bool(self._database.ask(sql, [hash]))

    def limits(self, tenant: str) -> Limits:
        sql = "select requests_per_minute, quota_bytes from pageout.tenants where name = %s"
        for row in self._database.ask(sql, [checked_tenant(tenant)]):
            return Limits(*row)
        return Limits()

    def set_limits(self, tenant: str, limits: Limits) -> None:
        self._database.ask(_SET_LIMITS, [checked_tenant(tenant), limits.requests_per_minute, limits.quota_bytes])

    def used_bytes(self, tenant: str) -> int:
        return self.store(tenant).used_bytes()

    def names(self) -> list[str]:
        return sorted(name for (name,) in self._database.ask(_NAMES))

    def check(self) -> None:
        """On a new connection, which has a time limit and need not wait for a busy pool. It takes one at a time."""
        pool = self._database.pool
        try:
            with self._checking, pool.connect() as db:
                # A standby can be read, but refuses this.
                db.execute("delete from pageout.requests where false")
        except psycopg.Error as error:
            raise explained(error, pool.where) from error

    def close(self) -> None:
        self._database.pool.close_idle()


def _admission(
    tenant: str, confined: bool, requests_per_minute: int | None, quota_bytes: int | None, used: int, requests: int
) -> Admission:
    return Admission(tenant, confined, Limits(requests_per_minute, quota_bytes), used, requests)
