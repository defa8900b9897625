"""A user's settings file: read however it was saved, and changed only where Pageout's settings are."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pageout.errors import BadInput
from pageout.install.jsonc import JsoncDocument
from pageout.install.plan import Keys, ListItems, Setting
from pageout.install.toml import TomlDocument
from pageout.install.yaml import YamlDocument

BOM = "\ufeff"

_Document = JsoncDocument | TomlDocument | YamlDocument
_DOCUMENTS: dict[str, type[_Document]] = {".toml": TomlDocument, ".yaml": YamlDocument}


def read_settings(path: Path) -> dict[str, Any]:
    """The values in a JSON, TOML or YAML file. A missing file has none."""
    with refusing(path):
        values: dict[str, Any] = SettingsFile(path, read_text(path)).get((), dict)
        return values


def read_text(path: Path) -> str | None:
    """The file's text with its own line endings, or None if there is no file."""
    if not path.exists():
        return None
    return path.read_bytes().decode()


@contextmanager
def refusing(path: Path) -> Iterator[None]:
    """Turn a failure to read or parse the file into a `BadInput` that names it."""
    try:
        yield
    except BadInput:
        raise
    except (ValueError, OSError) as error:
        raise BadInput(f"Cannot read {path}: {error}. Nothing was changed. Fix the file and try again.") from None


class SettingsFile:
    """A JSON, TOML or YAML file, edited in place. Raises `ValueError` if it has an unexpected shape."""

    def __init__(self, path: Path, saved: str | None) -> None:
        self._saved = saved or ""
        self._parse = _DOCUMENTS.get(path.suffix, JsoncDocument)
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
        if "\r\n" in self._saved:
            text = text.replace("\n", "\r\n")
        if self._saved.startswith(BOM):
            text = BOM + text
        return text

    def get(self, keys: Keys, kind: type = object) -> Any:
        """The value, which must be of type `kind`, or None where it is not set."""
        if not keys:
            return _of_kind(self._document.values(), kind, "the top level")
        parent = self.get(keys[:-1], dict) or {}
        value = parent.get(keys[-1])
        if value is None:
            return None
        return _of_kind(value, kind, f"`{'.'.join(keys)}`")

    def apply(self, change: Setting | ListItems) -> None:
        """Put a change into the file, unless it is there already."""
        if isinstance(change, Setting):
            self._merge(change.keys, change.value)
        elif list(self._our_items(change).values()) != list(change.items):
            self._ensure(change.keys, [])
            self._remove_items(change)
            for item in change.items:
                self._document.append(change.keys, item)

    def revert(self, change: Setting | ListItems) -> None:
        """Take a change out of the file, with any section that this leaves empty."""
        if isinstance(change, Setting):
            self._revert_setting(change)
        elif self._our_items(change):
            self._remove_items(change)
            self._remove_if_empty(change.keys)

    def _revert_setting(self, setting: Setting) -> None:
        current = self.get(setting.keys)
        is_the_users = setting.is_shared and current != setting.value
        if current is None or is_the_users:
            return
        if setting.before is not None:
            self._document.put(setting.keys, setting.before)
            return
        self._document.remove(setting.keys)
        self._remove_if_empty(setting.keys[:-1])

    def _merge(self, keys: Keys, value: Any) -> None:
        """Set a value. What the user added inside Pageout's own entry, such as an API key in `env`, stays."""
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
        """Pageout's items in the list, by their index."""
        ours = {}
        for index, item in enumerate(self.get(change.keys, list) or []):
            is_recognised = change.is_ours is not None and change.is_ours(item)
            if is_recognised or item in change.items:
                ours[index] = item
        return ours

    def _remove_items(self, change: ListItems) -> None:
        for index in reversed(self._our_items(change)):
            self._document.remove(change.keys, index)

    def _remove_if_empty(self, keys: Keys) -> None:
        """Remove an empty section, and then its parent if that is left empty."""
        if not keys:
            return
        if self.get(keys) is not None:
            if not self._document.is_blank(keys):
                return
            self._document.remove(keys)
        self._remove_if_empty(keys[:-1])


def _of_kind(value: Any, kind: type, name: str) -> Any:
    if isinstance(value, kind):
        return value
    if kind is list:
        raise ValueError(f"{name} should be a list")
    raise ValueError(f"{name} should be an object")
