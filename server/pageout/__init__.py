"""Context compaction and memory paging for agents."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pageout.errors import BadInput, PageoutError, StoreError
    from pageout.loop import Pageout
    from pageout.operations.compact import Compaction
    from pageout.session import Session

__all__ = ["BadInput", "Compaction", "Pageout", "PageoutError", "Session", "StoreError"]

_MODULES = {
    "BadInput": "pageout.errors",
    "Compaction": "pageout.operations.compact",
    "Pageout": "pageout.loop",
    "PageoutError": "pageout.errors",
    "Session": "pageout.session",
    "StoreError": "pageout.errors",
}


def __getattr__(name: str) -> Any:
    # Every hook imports this package, and must not pay for the parts that it does not use.
    if name not in _MODULES:
        raise AttributeError(f"module 'pageout' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)
