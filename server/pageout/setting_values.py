"""Check a setting's value as a file or a variable gives it."""

import os
import re
import tomllib
from pathlib import Path
from typing import Any

from pageout.compaction.sizes import parse_count, parse_size
from pageout.errors import BadInput
from pageout.redaction.custom import fault_of

_SWITCHES = {"true": True, "on": True, "1": True, "false": False, "off": False, "0": False}
_STORE_SCHEMES = ("postgresql://", "postgres://")
_EXPECTED = {bool: "true or false", int: "a whole number, 0 or more", float: "a number, 0 or more", str: "text"}
LOCAL_STORE = "local"
"""The value of `store` by which a variable overrides a URL in the file."""


def parse_value(name: str, value: Any, default: Any, origin: str) -> Any:
    """The value in the type of its default. `origin` is where an error says that it stands."""
    if name == "secret_patterns":
        return _parse_patterns(value, origin)
    if name == "store":
        return _parse_store(value, origin)
    if name == "store_connections" and str(value).strip("0 ") == "":
        raise BadInput(f"{origin}: store_connections must be a whole number, 1 or more.")
    if name == "auto_archive_except":
        return _parse_folders(value, origin)
    if name in ("trigger_tokens", "budget_tokens"):
        return parse_size(value, f"{origin}: {name}")
    if name.endswith("_tokens"):
        value = parse_count(value) or value
    kind = type(default)
    try:
        parsed = _SWITCHES[str(value).lower()] if kind is bool else kind(str(value))
        if kind is str or 0 <= parsed < float("inf"):
            return parsed
    except (KeyError, ValueError):
        pass
    raise BadInput(f"{origin}: {name} must be {_EXPECTED[kind]}, not {value!r}.")


def _parse_store(value: Any, origin: str) -> str:
    """No error quotes the value, which may hold a password."""
    if value in ("", LOCAL_STORE):
        return ""
    if not isinstance(value, str) or not value.startswith(_STORE_SCHEMES):
        raise BadInput(
            f"{origin}: store must be {LOCAL_STORE}, or a URL such as postgresql://USER:PASSWORD@HOST:PORT/DATABASE. "
            "To move the local store to another folder, set PAGEOUT_HOME."
        )
    # libpq would take a part of the password for the host or the database, and name it in its errors.
    login, _, _ = value.partition("://")[2].rpartition("@")
    if "@" in login or "/" in login or "password=" in login:
        raise BadInput(f"{origin}: in the user, password and parameters of store, write @ as %40 and / as %2F.")
    return value


def shown_url(url: str) -> str:
    """A store's URL without its password, and without its parameters, which may hold another."""
    scheme, separator, rest = url.partition("://")
    login, at, place = rest.rpartition("@")
    return "".join([scheme, separator, login.partition(":")[0], at, place.partition("?")[0]])


def _parse_patterns(value: Any, origin: str) -> tuple[str, ...]:
    if isinstance(value, str):
        value = _list_in(value)
    if not isinstance(value, list) or not all(isinstance(pattern, str) for pattern in value):
        raise BadInput(f"{origin}: secret_patterns must be a list of regular expressions, not {value!r}.")
    for pattern in value:
        fault = fault_of(pattern)
        if fault:
            raise BadInput(f"{origin}: in secret_patterns, '{pattern}' {fault}.")
    return tuple(value)


def _parse_folders(value: Any, origin: str) -> tuple[str, ...]:
    if isinstance(value, str):
        value = _list_in(value)
    if not isinstance(value, list) or not all(map(is_full_path, value)):
        raise BadInput(f"{origin}: auto_archive_except must be a list of folders' full paths, not {value!r}.")
    return tuple(value)


def is_full_path(value: Any) -> bool:
    return isinstance(value, str) and Path(os.path.expanduser(value)).is_absolute()  # noqa: PTH111


def _list_in(text: str) -> Any:
    """A list in TOML, or else one item."""
    if not re.match(r"""\[\s*(?:["']|\]\Z)""", text):
        return [text]
    try:
        return tomllib.loads(f"items = {text}")["items"]
    except ValueError:
        return text
