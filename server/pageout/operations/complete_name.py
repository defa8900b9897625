"""The session that the start of an id stands for."""

import re
from collections.abc import Iterable

from pageout.errors import BadInput

_SHORTEST_PREFIX = 4
_NAMES_LISTED = 5
# The ids that hosts and Pageout make. A name that a person chose is never completed: customer-1 is not customer-12.
_ID = re.compile(
    r"""
    [0-9a-f]{8}-[0-9a-f]{4}-                       # a UUID
    | ses_[0-9a-z]{12}                             # OpenCode and Kilo
    | \d{8}_\d{6}_                                 # Hermes
    | s-[0-9a-f]{10}$                              # Pageout
    | (?=\d*[a-f])(?=[a-f]*\d)[0-9a-f]{12}         # a hash
    """,
    re.VERBOSE | re.IGNORECASE,
)


def complete_name(prefix: str, names: Iterable[str]) -> str:
    """The one id among `names` that starts so, or else `prefix` itself. Raises `BadInput` if there are several."""
    if len(prefix) < _SHORTEST_PREFIX:
        return prefix
    matches = sorted(name for name in names if name.startswith(prefix))
    if prefix in matches:
        return prefix
    ids = list(filter(_ID.match, matches))
    if not ids:
        return prefix
    if all(ids[0] in (name, parent_of(name)) for name in ids):
        return ids[0]
    raise BadInput(f"{len(ids):,} sessions start with {prefix}, such as {', '.join(ids[:_NAMES_LISTED])}. Give more.")


def parent_of(name: str) -> str | None:
    """A subagent of Claude Code is named after its parent. None for any other session."""
    parent, mark, _ = name.partition("-agent-")
    if not mark:
        return None
    return parent
