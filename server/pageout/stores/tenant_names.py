"""Which names a tenant can have, in any store."""

from pageout import limits
from pageout.errors import BadInput


def checked_tenant(name: str) -> str:
    """The name itself, or `BadInput`. No valid name is empty, so none is that of the user's own data."""
    is_short_text = isinstance(name, str) and 0 < len(name) <= limits.TENANT_NAME_CHARS
    is_valid = is_short_text and name.isprintable() and name == name.strip()
    if not is_valid:
        raise BadInput(
            f"A tenant's name is 1 to {limits.TENANT_NAME_CHARS} printable characters, with no space at either end."
        )
    return name
