"""The implementations of `Store`. All SQL and all paths of stored data are here.

Hooks come through here, so each store's dependencies are imported only when that store is used.
"""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from pageout.errors import StoreError
from pageout.protocols import Store, Tenants
from pageout.settings import Settings
from pageout.stores.local.store import LocalStore

if TYPE_CHECKING:
    from pageout.stores.postgres.database import Database


def default_store(settings: Settings) -> Store:
    """The store and tenant that the settings name. Nothing is opened or made yet."""
    if settings.tenant:
        return open_tenants(settings).store(settings.tenant)
    if not settings.store:
        return LocalStore(settings.home)
    database = open_database(settings)
    from pageout.stores.postgres.store import PostgresStore

    return PostgresStore(database, tenant="")


def open_tenants(settings: Settings) -> Tenants:
    """The tenants of the store that the settings name. Nothing is opened or made yet."""
    if not settings.store:
        from pageout.stores.local.tenants import LocalTenants

        return LocalTenants(settings.home)
    database = open_database(settings)
    from pageout.stores.postgres.tenants import PostgresTenants

    return PostgresTenants(database)


def open_database(settings: Settings) -> "Database":
    """The PostgreSQL database that the settings name. Raises `StoreError` if the extra is not installed."""
    if not find_spec("psycopg"):
        raise StoreError("A store on PostgreSQL needs the extra `postgres`: pip install 'pageout[postgres]'")
    from pageout.stores.postgres.database import database_at

    return database_at(settings.store, settings.store_connections)


def load_default_store() -> None:
    """Import now what the local store would import at its first use. Hooks cannot afford that, and a server can."""
    import pageout.stores.local.connection
    import pageout.stores.local.pins  # noqa: F401
