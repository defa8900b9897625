"""TOML edited in place, with the same operations as `JsoncDocument`."""

import re
from difflib import SequenceMatcher
from typing import Any

import tomlkit
from tomlkit.items import InlineTable

from pageout.install.plan import Keys

_SCHEMA_LINES = re.compile(r"\A(?:#:.*\n)*")


class TomlDocument:
    """A TOML text and the edits that `SettingsFile` needs."""

    def __init__(self, text: str) -> None:
        self._root = tomlkit.parse(text)
        self._ending = "\n"
        if text.strip():
            self._ending = text[len(text.rstrip()) :]

    @property
    def text(self) -> str:
        return self._root.as_string().rstrip() + self._ending

    def values(self) -> Any:
        return self._root.unwrap()

    def is_blank(self, keys: Keys) -> bool:
        """Whether the table or list holds nothing, not even a comment."""
        node = self._value(keys)
        return not node and "#" not in node.as_string()

    def put(self, keys: Keys, value: Any) -> None:
        """Set a value in a table that exists."""
        parent = self._value(keys[:-1])
        key = keys[-1]
        is_new = key not in parent
        is_table = isinstance(value, dict)
        if is_new and not is_table and len(keys) == 1:
            self._add_at_top(key, value)
        elif not is_new or not is_table or isinstance(parent, InlineTable):
            parent[key] = value
        elif not value:
            parent[key] = tomlkit.table(is_super_table=True)
        else:
            self._add_table_at_end(keys, value)

    def append(self, keys: Keys, item: Any) -> None:
        self._value(keys).append(item)

    def remove(self, keys: Keys, index: int | None = None) -> None:
        """Remove a setting, or the item at `index` of its list."""
        if index is not None:
            del self._value(keys)[index]
            return
        before = self._root.as_string()
        del self._value(keys[:-1])[keys[-1]]
        self._root = tomlkit.parse(_with_comments_of(before, self._root.as_string()))

    def _add_at_top(self, key: str, value: Any) -> None:
        """Add a setting below any `#:schema` line. tomlkit would part the first table from its comment."""
        line = tomlkit.dumps({key: value})
        self._root = tomlkit.parse(_SCHEMA_LINES.sub(lambda top: top[0] + line, self._root.as_string()))

    def _add_table_at_end(self, keys: Keys, table: dict[str, Any]) -> None:
        """Add a table last. tomlkit would put it among dotted keys, and so capture the settings after them."""
        for key in reversed(keys):
            table = {key: table}
        text = f"{self.text.rstrip()}\n\n{tomlkit.dumps(table)}"
        self._root = tomlkit.parse(text.lstrip("\n"))

    def _value(self, keys: Keys) -> Any:
        node: Any = self._root
        for key in keys:
            node = node[key]
        return node


def _with_comments_of(before: str, after: str) -> str:
    """`after`, with the comment lines of `before` that it lost.

    To tomlkit, the comment above a table belongs to the table before it, and goes when that one is removed.
    """
    old = before.splitlines(keepends=True)
    new = after.splitlines(keepends=True)
    lines = []
    for tag, old_start, old_end, start, end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if tag != "equal":
            lines += [line for line in old[old_start:old_end] if line.lstrip().startswith("#")]
        lines += new[start:end]
    return "".join(lines)
