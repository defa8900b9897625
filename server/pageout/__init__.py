"""Context compaction and memory paging for agents."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pageout.errors import BadInput, PageoutError, StoreError
    from pageout.loop import Pageout
    from pageout.operations.compact import Compaction
    from pageout.session import Session

__all__ = ["BadInput", "Compaction", "Pageout", "PageoutError", "Session", "StoreError"]

_MODULES = {"Compaction": "operations.compact", "Pageout": "loop", "Session": "session"}


def __getattr__(name: str) -> Any:
    # Every hook imports this package, and must not pay for the parts that it does not use.
    if name not in __all__:
        raise AttributeError(f"module 'pageout' has no attribute {name!r}")
    return getattr(import_module(f"pageout.{_MODULES.get(name, 'errors')}"), name)
