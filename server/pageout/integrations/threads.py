"""One session for each of a framework's conversations."""

import secrets
from typing import Any

from pageout import limits
from pageout.archive.fingerprints import digest
from pageout.compaction.options import SIZES
from pageout.compaction.sizes import ContextWindow, Size, as_size, in_tokens, is_share, parse_size, sizes_from, within
from pageout.errors import BadInput
from pageout.loop import Pageout
from pageout.tools.definitions import definitions

_ID_BYTES = 16
_PREFIX_CHARS = 100
# Shares are checked against this, before any model has told its window.
_ANY_WINDOW = 10**9


def new_id() -> str:
    """An id for a conversation that its framework does not name. It cannot be guessed."""
    return secrets.token_hex(_ID_BYTES)


class Threads:
    """Opens the `Pageout` of a thread. It holds nothing of any, so all of a service's conversations may share it."""

    def __init__(self, prefix: str, format: str, options: dict[str, Any]) -> None:
        if "session" in options:
            raise BadInput("An integration takes its session from the framework's thread. Use `prefix` to name it.")
        if "format" in options:
            raise BadInput("An integration knows its framework's format. Leave `format` out.")
        if not isinstance(prefix, str) or not prefix.isprintable() or len(prefix) > _PREFIX_CHARS:
            raise BadInput(f"prefix must be at most {_PREFIX_CHARS} printable characters.")
        self._prefix = prefix
        self._options: dict[str, Any] = options | {"format": format}
        # This also refuses a wrong option now, and not at the first model call.
        checked = Pageout(**for_checking(options))
        self.tools = definitions(checked.scope, checked.session.settings.auto_compact)
        self._default_sizes = checked.session.settings.sizes

    def open(self, thread: object, window: int | None = None, cache_seconds: float | None = None) -> Pageout:
        """`window` and `cache_seconds` are what the framework tells of the model. The caller's options go first."""
        name = f"{self._prefix}{thread}"
        can_be_a_name = name.isprintable() and name == name.strip() and len(name) <= limits.SESSION_NAME_CHARS
        if not can_be_a_name:
            name = self._prefix + digest(str(thread))
        options = dict(self._options)
        if options.get("window_tokens") is None:
            options |= self._sizes_in(window)
        if options.get("cache_seconds") is None:
            options["cache_seconds"] = cache_seconds
        return Pageout(name, **options)

    def _sizes_in(self, tokens: int | None) -> dict[str, int | None]:
        """The caller's sizes as numbers that fit the window. Where it is not known, a share counts as not given."""
        window = ContextWindow(tokens) if tokens else None
        trigger, budget, reserve = (in_tokens(size, window) for size in sizes_given(self._options))
        if trigger or (budget and trigger is None):
            wanted = sizes_from(trigger, budget, self._default_sizes)
            if within(wanted, window) != wanted:
                trigger, budget = within(wanted, window)
        elif budget and window:
            budget = min(budget, window.highest_trigger)
        sizes = dict(zip(SIZES, (trigger, budget, reserve), strict=True))
        return {**sizes, "trigger_share": None, "window_tokens": tokens or None}


def sizes_given(options: dict[str, Any]) -> list[Size | None]:
    """The trigger, the budget and the reserve."""
    given = dict(options)
    if given.get("trigger_share") is not None:
        given["trigger_tokens"] = as_size(given["trigger_share"])
    sizes: list[Size | None] = []
    for name in SIZES:
        sizes.append(None if given.get(name) is None else parse_size(given[name], name))
    return sizes


def for_checking(options: dict[str, Any]) -> dict[str, Any]:
    """Options that can be checked now. A share and a number can be compared only in the real window."""
    if options.get("window_tokens") is not None:
        return options
    checked = options | {"window_tokens": _ANY_WINDOW}
    trigger, budget = options.get("trigger_tokens"), options.get("budget_tokens")
    if is_share(budget) and not is_share(trigger) and trigger is not None:
        parse_size(budget, "budget_tokens")
        checked["budget_tokens"] = None
    return checked
