"""A user's settings file: read however it was saved, and changed only where Pageout's settings are."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pageout.errors import BadInput
from pageout.install.jsonc import JsoncDocument
from pageout.install.plan import Keys, ListItems, Setting
from pageout.install.toml import TomlDocument

BOM = "\ufeff"


def read_settings(path: Path) -> dict[str, Any]:
    """The values in a JSON or TOML file. A missing file has none."""
    with refusing(path):
        values: dict[str, Any] = SettingsFile(path, read_text(path)).get((), dict)
        return values


def read_text(path: Path) -> str | None:
    return path.read_bytes().decode() if path.exists() else None


@contextmanager
def refusing(path: Path) -> Iterator[None]:
    try:
        yield
    except BadInput:
        raise
    except (ValueError, OSError) as error:
        raise BadInput(f"Cannot read {path}: {error}. Nothing was changed. Fix the file and try again.") from None


class SettingsFile:
    def __init__(self, path: Path, saved: str | None) -> None:
        self._saved = saved or ""
        self._parse = TomlDocument if path.suffix == ".toml" else JsoncDocument
        self._document = self._parse(self._saved.removeprefix(BOM).replace("\r\n", "\n"))
        self._original = self.get((), dict)

    def text(self) -> str | None:
        """What to save, or None when nothing is left in the file."""
        if self._document.values() == self._original:
            return self._saved or None
        if self._document.is_blank(()):
            return None
        text = self._document.text
        if self._parse(text).values() != self._document.values():
            raise ValueError("its layout cannot be edited safely")
        text = text.replace("\n", "\r\n") if "\r\n" in self._saved else text
        return BOM + text if self._saved.startswith(BOM) else text

    def get(self, keys: Keys, kind: type = object) -> Any:
        """The value, or None where it is not set."""
        value = (self.get(keys[:-1], dict) or {}).get(keys[-1]) if keys else self._document.values()
        if not isinstance(value, kind) and (value is not None or not keys):
            name = f"`{'.'.join(keys)}`" if keys else "the top level"
            raise ValueError(f"{name} should be {'a list' if kind is list else 'an object'}")
        return value

    def apply(self, change: Setting | ListItems) -> None:
        if isinstance(change, Setting):
            self._merge(change.keys, change.value)
        elif list(self._our_items(change).values()) != list(change.items):
            self._ensure(change.keys, [])
            self._remove_items(change)
            for item in change.items:
                self._document.append(change.keys, item)

    def revert(self, change: Setting | ListItems) -> None:
        if isinstance(change, Setting) and self.get(change.keys) is not None:
            self._document.remove(change.keys)
            self._prune(change.keys[:-1])
        elif isinstance(change, ListItems) and self._our_items(change):
            self._remove_items(change)
            self._prune(change.keys)

    def _merge(self, keys: Keys, value: Any) -> None:
        """What the user added inside Pageout's own entry, such as an API key in `env`, stays."""
        current = self.get(keys)
        if isinstance(current, dict) and isinstance(value, dict):
            for key, inner in value.items():
                self._merge((*keys, key), inner)
        elif current != value:
            self._ensure(keys[:-1], {})
            self._document.put(keys, value)

    def _ensure(self, keys: Keys, empty: Any) -> None:
        if self.get(keys, type(empty)) is None:
            self._ensure(keys[:-1], {})
            self._document.put(keys, empty)

    def _our_items(self, change: ListItems) -> dict[int, Any]:
        items = enumerate(self.get(change.keys, list) or [])
        return {at: item for at, item in items if item in change.items or (change.is_ours and change.is_ours(item))}

    def _remove_items(self, change: ListItems) -> None:
        for index in reversed(self._our_items(change)):
            self._document.remove(change.keys, index)

    def _prune(self, keys: Keys) -> None:
        if keys and (self.get(keys) is None or self._document.is_blank(keys)):
            if self.get(keys) is not None:
                self._document.remove(keys)
            self._prune(keys[:-1])
