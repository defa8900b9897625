"""TOML edited in place, with the same operations as `JsoncDocument`."""

import re
from difflib import SequenceMatcher
from functools import reduce
from typing import Any

import tomlkit
from tomlkit.items import InlineTable

from pageout.install.plan import Keys


class TomlDocument:
    def __init__(self, text: str) -> None:
        self._root = tomlkit.parse(text)
        self._ending = text[len(text.rstrip()) :] if text.strip() else "\n"

    @property
    def text(self) -> str:
        return self._root.as_string().rstrip() + self._ending

    def values(self) -> Any:
        return self._root.unwrap()

    def is_blank(self, keys: Keys) -> bool:
        node = self._value(keys)
        return not node and "#" not in node.as_string()

    def put(self, keys: Keys, value: Any) -> None:
        parent = self._value(keys[:-1])
        if len(keys) == 1 and not isinstance(value, dict) and keys[0] not in parent:
            # At the top, below any `#:schema` line: tomlkit would part the first table from its comment.
            line = tomlkit.dumps({keys[0]: value})
            self._root = tomlkit.parse(re.sub(r"\A(?:#:.*\n)*", lambda top: top[0] + line, self._root.as_string()))
        elif not isinstance(value, dict) or isinstance(parent, InlineTable) or keys[-1] in parent:
            parent[keys[-1]] = value
        elif not value:
            parent[keys[-1]] = tomlkit.table(is_super_table=True)
        else:
            # At the end of the file: tomlkit would put it among dotted keys, and so capture the settings after them.
            table = tomlkit.dumps(reduce(lambda inner, key: {key: inner}, reversed(keys), value))
            self._root = tomlkit.parse(f"{self.text.rstrip()}\n\n{table}".lstrip("\n"))

    def append(self, keys: Keys, item: Any) -> None:
        self._value(keys).append(item)

    def remove(self, keys: Keys, index: int | None = None) -> None:
        if index is not None:
            del self._value(keys)[index]
            return
        before = self._root.as_string()
        del self._value(keys[:-1])[keys[-1]]
        self._root = tomlkit.parse(_with_comments_of(before, self._root.as_string()))

    def _value(self, keys: Keys) -> Any:
        node: Any = self._root
        for key in keys:
            node = node[key]
        return node


def _with_comments_of(before: str, after: str) -> str:
    """To tomlkit, the comment above a table belongs to the table before it, and goes when that one is removed."""
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    lines = []
    for tag, old_start, old_end, start, end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if tag != "equal":
            lines += [line for line in old[old_start:old_end] if line.lstrip().startswith("#")]
        lines += new[start:end]
    return "".join(lines)
