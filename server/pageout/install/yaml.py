"""YAML edited in place, with the same operations as `JsoncDocument`.

PyYAML keeps no comments, so an edit replaces only the characters of the node that it changes.
"""

from typing import Any

import yaml
from yaml.nodes import CollectionNode, MappingNode, Node

from pageout.install.plan import Keys

_INDENT = 2
_LINE_WIDTH = 10_000


class YamlDocument:
    """A YAML text and the edits that `SettingsFile` needs. Raises `ValueError` for an edit that would go wrong."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._values = _load(text)

    def values(self) -> Any:
        return self._values

    def is_blank(self, keys: Keys) -> bool:
        """Whether the mapping or list holds nothing, not even a comment."""
        if _value_at(self._values, keys):
            return False
        if not keys:
            return "#" not in self.text
        key, value = self._pair(keys)
        return "#" not in self.text[key.start_mark.index : self._end_of_line(value)]

    def put(self, keys: Keys, value: Any) -> None:
        """Set a value in a mapping that exists."""
        wanted = _load(self.text)
        parent = _value_at(wanted, keys[:-1])
        is_new = keys[-1] not in parent
        parent[keys[-1]] = value
        if is_new:
            self._add(keys[:-1], {keys[-1]: value}, wanted)
        else:
            self._replace(self._node(keys), value, wanted)

    def append(self, keys: Keys, item: Any) -> None:
        wanted = _load(self.text)
        _value_at(wanted, keys).append(item)
        self._add(keys, [item], wanted)

    def remove(self, keys: Keys, index: int | None = None) -> None:
        """Remove a setting, or the item at `index` of its list."""
        wanted = _load(self.text)
        if index is None:
            first, last = self._pair(keys)
            holder = keys[:-1]
            del _value_at(wanted, holder)[keys[-1]]
        else:
            first = last = self._node(keys).value[index]
            holder = keys
            del _value_at(wanted, holder)[index]
        left = _value_at(wanted, holder)
        if _is_flow(self._node(holder)):
            self._replace(self._node(holder), left, wanted)
            return
        text = self.text[: first.start_mark.index - first.start_mark.column] + self.text[self._end_of_line(last) :]
        if holder and not left:
            # With nothing under it, the key would be null.
            after_colon = text.index(":", self._pair(holder)[0].end_mark.index) + 1
            text = f"{text[:after_colon]} {_flow(left)}{text[after_colon:]}"
        self._take(text, wanted)

    def _add(self, keys: Keys, addition: Any, wanted: Any) -> None:
        """Add the members of `addition` to the end of a mapping or list."""
        if not keys and not self._values:
            self._take(_with_lines(self.text.removesuffix("{}\n"), addition, 0), wanted)
            return
        node = self._node(keys)
        if _is_flow(node) and node.value:
            self._replace(node, _value_at(wanted, keys), wanted)
            return
        end = self._end_of_line(node)
        before, column = self.text[:end], node.start_mark.column
        if not node.value:
            before = self.text[: node.start_mark.index].rstrip(" ") + self.text[node.end_mark.index : end]
            column = self._pair(keys)[0].start_mark.column + _INDENT
        self._take(_with_lines(before, addition, column) + self.text[end:], wanted)

    def _replace(self, node: Node, value: Any, wanted: Any) -> None:
        before = self.text[: node.start_mark.index]
        if before.endswith(":"):
            before += " "
        self._take(before + _flow(value) + self.text[node.end_mark.index :], wanted)

    def _take(self, text: str, wanted: Any) -> None:
        """Anchors and repeated keys can make an edit mean something else."""
        try:
            is_as_wanted = _load(text) == wanted
        except ValueError:
            is_as_wanted = False
        if not is_as_wanted:
            raise ValueError("its layout cannot be edited safely")
        self.text, self._values = text, wanted

    def _node(self, keys: Keys) -> Node:
        if keys:
            return self._pair(keys)[1]
        root = yaml.compose(self.text, yaml.SafeLoader)
        assert root is not None, "only a text with settings has one to edit"
        return root

    def _pair(self, keys: Keys) -> tuple[Node, Node]:
        for key, value in reversed(self._node(keys[:-1]).value):
            if key.value == keys[-1]:
                return key, value
        raise ValueError("its layout cannot be edited safely")

    def _end_of_line(self, node: Node) -> int:
        """Where the line after a node begins. A block's own end lies past the comments that follow it."""
        while isinstance(node, CollectionNode) and not node.flow_style:
            is_mapping = isinstance(node, MappingNode)
            node = node.value[-1]
            if is_mapping:
                _, node = node
        newline = self.text.find("\n", node.end_mark.index - 1)
        if newline < 0:
            return len(self.text)
        return newline + 1


def _load(text: str) -> Any:
    try:
        values = yaml.safe_load(text)
    except yaml.MarkedYAMLError as error:
        # Its own message quotes the file, which may hold keys.
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ValueError(f"it is not valid YAML at line {line}") from None
    except yaml.YAMLError:
        raise ValueError("it is not valid YAML") from None
    if values is None:
        return {}
    return values


def _value_at(values: Any, keys: Keys) -> Any:
    for key in keys:
        values = values[key]
    return values


def _is_flow(node: Node) -> bool:
    return isinstance(node, CollectionNode) and bool(node.flow_style)


def _flow(value: Any) -> str:
    """The value on one line. It is dumped inside a list, since a bare scalar would get an end marker."""
    return yaml.safe_dump([value], default_flow_style=True, sort_keys=False, width=_LINE_WIDTH).strip()[1:-1]


def _with_lines(text: str, addition: Any, column: int) -> str:
    if text and not text.endswith("\n"):
        text += "\n"
    for line in yaml.safe_dump(addition, sort_keys=False, width=_LINE_WIDTH).splitlines():
        text += f"{' ' * column}{line}\n"
    return text
