"""How far a search goes, and how far a session's reader may reach."""

from pageout.errors import BadInput

SCOPES = ("session", "project", "all")
"""From the narrowest to the widest."""


def scopes_within(widest: str) -> tuple[str, ...]:
    """`widest` and every narrower scope. Raises `BadInput` if it is not a scope."""
    if widest not in SCOPES:
        raise BadInput(f"scope must be one of {', '.join(SCOPES)}, not {widest!r:.40}.")
    return SCOPES[: SCOPES.index(widest) + 1]
