"""Whether the user has turned automatic compaction off, for those who cannot ask the running host."""

import json
from collections.abc import Iterable
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pageout.errors import BadInput
from pageout.hosts import HOST_NAMES, package_of
from pageout.settings import load_settings


def is_automatic(host: str, folder: Path) -> bool:
    """Whether it is on in Pageout and in the host. Only then is the model urged to compact."""
    try:
        is_on = load_settings(project=folder).auto_compact
    except BadInput:
        # The tools must still be listed, so that a call can name the bad setting.
        is_on = True
    return is_on and not is_off_in_host(host, folder)


def is_off_in_host(host: str, folder: Path) -> bool:
    """By the host's variables, and by its settings files for a session in this folder."""
    module = f"{package_of(host)}.switch"
    if host not in HOST_NAMES or not find_spec(module):
        return False
    return bool(import_module(module).is_off(folder))


def first_value(files: Iterable[Path], *keys: str) -> Any:
    """A setting, from the first of a host's JSON files that has it. None if none has."""
    for file in files:
        value = value_at(_content_of(file, keys), *keys)
        if value is not None:
            return value
    return None


def value_at(value: Any, *keys: str) -> Any:
    for key in keys:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def is_set(variable: str | None) -> bool:
    """Whether the text of a variable turns a switch on."""
    return str(variable).strip().lower() in ("1", "true", "yes", "on")


def _content_of(file: Path, keys: Iterable[str]) -> Any:
    """None if the file lacks a key or cannot be read. Hooks come here, so only comments load the slower parser."""
    try:
        text = file.read_text("utf-8-sig")
    except (OSError, ValueError):
        return None
    if not all(f'"{key}"' in text for key in keys):
        return None
    try:
        return json.loads(text)
    except ValueError:
        return _with_comments(file)


def _with_comments(file: Path) -> Any:
    from pageout.install.documents import read_settings

    try:
        return read_settings(file)
    except BadInput:
        return None
