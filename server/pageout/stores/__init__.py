"""The implementations of `Store`. All SQL and all paths of stored data are here."""

from pathlib import Path

from pageout.protocols import Store, Tenants
from pageout.settings import Settings
from pageout.stores.local.store import LocalStore


def default_store(home: Path) -> Store:
    """The store that is used unless a caller brings its own. Nothing is opened or made yet."""
    return LocalStore(home)


def open_tenants(settings: Settings) -> Tenants:
    """The tenants of the store that the settings name. Nothing is opened or made yet."""
    from pageout.stores.local.tenants import LocalTenants

    return LocalTenants(settings.home)


def load_default_store() -> None:
    """Import now what the store would import at its first use. Hooks cannot afford that, and a server can."""
    import pageout.stores.local.connection
    import pageout.stores.local.pins  # noqa: F401
