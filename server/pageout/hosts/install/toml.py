"""TOML edited in place, with the same operations as `JsoncDocument`."""

from typing import Any

import tomlkit
from tomlkit.items import InlineTable

from pageout.hosts.install.plan import Keys


class TomlDocument:
    def __init__(self, text: str) -> None:
        self._root = tomlkit.parse(text)
        self._ending = text[len(text.rstrip()) :] or "\n"

    @property
    def text(self) -> str:
        # tomlkit leaves behind the blank line with which it set a removed table apart.
        return self._root.as_string().rstrip() + self._ending

    def values(self) -> Any:
        return self._root.unwrap()

    def is_blank(self, keys: Keys) -> bool:
        node = self._value(keys)
        return not node and "#" not in node.as_string()

    def put(self, keys: Keys, value: Any) -> None:
        parent = self._value(keys[:-1])
        if value == {} and not isinstance(parent, InlineTable):
            value = tomlkit.table(is_super_table=True)
        parent[keys[-1]] = value

    def append(self, keys: Keys, item: Any) -> None:
        self._value(keys).append(item)

    def remove(self, keys: Keys, index: int | None = None) -> None:
        if index is None:
            del self._value(keys[:-1])[keys[-1]]
        else:
            del self._value(keys)[index]

    def _value(self, keys: Keys) -> Any:
        node: Any = self._root
        for key in keys:
            node = node[key]
        return node
