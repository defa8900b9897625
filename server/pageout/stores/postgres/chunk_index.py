"""The `ChunkIndex` on PostgreSQL's text index. Terms go in and out as lexemes, so no parser sees them."""

from collections.abc import Iterator, Sequence

from pageout.archive.chunks import ALL_IDS, KIND_MASK, KINDS, SESSION_SHIFT
from pageout.archive.records import SessionInfo
from pageout.conversation.entry import Kind
from pageout.stores.deriving import storable, tool_key
from pageout.stores.postgres.database import Lease
from pageout.stores.postgres.rows import array_of, key_of

_TENANT_CHARS = 6
# PostgreSQL takes lexemes of 2,046 bytes, and 1 MB of them in a row.
_MOST_TERM_CHARS = 100
_MOST_TERMS_IN_A_ROW = 2_000
# With more sessions than this, it is faster to find the tenant's chunks and leave some out.
_MOST_SESSIONS_IN_QUERY = 20

# `is true` makes the sessions a hash table, and not a list that is gone through for each chunk.
_SELECT = f"""
select array(
    select distinct id from pageout.chunks
    where terms @@ %(query)s::tsquery and tenant = %(tenant)s
        and (id >> {SESSION_SHIFT} in (select unnest(%(sessions)s::bigint[]))) is true
        and id >= %(start)s::bigint and id < %(stop)s::bigint
        and id & {KIND_MASK} = any(%(kinds)s::bigint[]) and right(tool, length(%(tool)s)) = %(tool)s
    order by id desc limit %(limit)s::bigint
)::text
"""


class Lexemes:
    """Terms as the index holds them for one tenant."""

    def __init__(self, tenant: str) -> None:
        self._opening = key_of(tenant)[:_TENANT_CHARS]

    def of_session(self, session_id: int) -> str:
        """Every chunk of the session has it. No term holds its sign."""
        return f"{self._opening}#{session_id}"

    def of_term(self, term: str) -> str:
        return self._opening + _shortened(term)

    def rows_of_chunk(self, session_id: int, terms: str) -> Iterator[str]:
        """A chunk's lexemes, which spaces separate. Only a chunk of megabytes needs more than one row."""
        distinct = list(set(terms.split(" ")) - {""})
        if max(map(len, distinct), default=0) > _MOST_TERM_CHARS:
            distinct = list(map(_shortened, distinct))
        for start in range(0, len(distinct), _MOST_TERMS_IN_A_ROW):
            part = distinct[start : start + _MOST_TERMS_IN_A_ROW]
            yield f" {self._opening}".join([self.of_session(session_id), *part])


def _shortened(term: str) -> str:
    if len(term) <= _MOST_TERM_CHARS:
        return term
    return f"{term[:_MOST_TERM_CHARS]}#{key_of(term)}"


def tool_column(tool: str) -> str:
    return tool_key(tool).replace("\0", "\\0")


class PostgresChunkIndex:
    def __init__(
        self, lease: Lease, tenant: str, sessions: Sequence[SessionInfo], kinds: Sequence[Kind], tool: str | None
    ) -> None:
        self._lease = lease
        self._lexemes = Lexemes(tenant)
        self._ids = [info.id for info in sessions]
        self._values = {
            "tenant": tenant,
            "sessions": array_of(self._ids),
            "kinds": array_of(map(KINDS.index, kinds or KINDS)),
            "tool": tool_column(tool) if tool else "",
        }

    def matching(
        self, terms: Sequence[str], limit: int, require_all: bool = False, within: range = ALL_IDS
    ) -> list[int]:
        if not terms:
            return []
        operator = " & " if require_all else " | "
        return self._select(operator.join(map(_quoted, map(self._lexemes.of_term, terms))), limit, within)

    def starting_with(self, prefix: str, limit: int) -> list[int]:
        return self._select(_quoted(self._lexemes.of_term(prefix[:_MOST_TERM_CHARS])) + ":*", limit, ALL_IDS)

    def _select(self, query: str, limit: int, within: range) -> list[int]:
        if len(self._ids) <= _MOST_SESSIONS_IN_QUERY:
            sessions = " | ".join(map(_quoted, map(self._lexemes.of_session, self._ids)))
            query = f"({query}) & ({sessions})"
        values = {"query": query, "limit": limit, "start": within.start, "stop": within.stop}
        found: str = self._lease.value(_SELECT, self._values | values)
        return list(map(int, filter(None, found.strip("{}").split(","))))


def _quoted(lexeme: str) -> str:
    """So that nothing in a term can act as syntax."""
    escaped = storable(lexeme).replace("\0", "\\0").replace("\\", "\\\\").replace("'", "''")
    return f"'{escaped}'"
