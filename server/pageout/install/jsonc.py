"""JSON with comments and trailing commas, edited in place: what an edit does not touch keeps its bytes."""

import json
import re
from functools import lru_cache
from typing import Any

import tree_sitter_json
from tree_sitter import Language, Node, Parser, Query, QueryCursor

from pageout.install.plan import Keys

_JSON = Language(tree_sitter_json.language())
_CLOSER = re.compile(rb"\s*[\]}]")
_LINE_END = re.compile(rb"[ \t]*\n")
_INDENT = re.compile(rb"[ \t]*")
_FIRST_INDENTED_KEY = re.compile(rb'\n([ \t]+)"')
_DEFAULT_INDENT = b"  "


class JsoncDocument:
    """A JSON text and the edits that `SettingsFile` needs. A member is a pair of an object, or an item of a list."""

    def __init__(self, text: str) -> None:
        if not text.strip():
            text = "{}\n"
        self._source = text.encode()

    @property
    def text(self) -> str:
        return self._source.decode()

    def values(self) -> Any:
        return json.loads(_strict_json(self._source))

    def is_blank(self, keys: Keys) -> bool:
        """Whether the object or list holds nothing, not even a comment."""
        node = self._value(keys)
        # At the top level, a comment outside the braces counts too.
        source = self._slice(node) if keys else self._source
        inside_brackets = source.strip()[1:-1]
        return not inside_brackets.strip()

    def put(self, keys: Keys, value: Any) -> None:
        """Set a value in an object that exists."""
        parent = self._value(keys[:-1])
        if _pair(parent, keys[-1]):
            node = self._value(keys)
            self._splice(node.start_byte, node.end_byte, self._dump(value, self._indent_at(node)))
        else:
            self._add(parent, json.dumps(keys[-1]).encode() + b": ", value)

    def append(self, keys: Keys, item: Any) -> None:
        self._add(self._value(keys), b"", item)

    def remove(self, keys: Keys, index: int | None = None) -> None:
        """Remove a setting, or the item at `index` of its list."""
        node = self._value(keys)
        member = node.parent if index is None else node.named_children[index]
        assert member and member.parent
        container = member.parent
        comma = self._comma_after(member)
        if container.named_child_count == 1 and not self._has_comments(container, member):
            self._splice(container.start_byte + 1, container.end_byte - 1, b"")
            return
        if comma is not None:
            self._splice(comma, comma + 1, b"")
        self._splice(self._start_of_gap(member), member.end_byte, b"")
        previous = member.prev_sibling
        if comma is None and previous and previous.type == ",":
            self._splice(previous.start_byte, previous.end_byte, b"")

    def _add(self, container: Node, label: bytes, value: Any) -> None:
        """Add a last member, laid out like the others. `label` is a pair's key and colon, and empty for an item."""
        closer = container.end_byte - 1
        end = len(self._source[:closer].rstrip())
        gap = self._source[end:closer]
        if not container.named_children:
            outer_indent = self._indent_at(container)
            if b"\n" not in gap:
                gap = b"\n" + outer_indent
            self._splice(end, closer, self._on_new_line(label, value, outer_indent + self._indent_unit()) + gap)
            return
        last = container.named_children[-1]
        if b"\n" in self._slice(container):
            member = self._on_new_line(label, value, self._indent_at(last))
        else:
            member = b" " + label + json.dumps(value).encode()
        if self._comma_after(last) is None:
            self._splice(end, end, member)
            self._splice(last.end_byte, last.end_byte, b",")
        else:
            self._splice(end, end, member + b",")

    def _on_new_line(self, label: bytes, value: Any, indent: bytes) -> bytes:
        return b"\n" + indent + label + self._dump(value, indent)

    def _value(self, keys: Keys) -> Node:
        node = Parser(_JSON).parse(_strict_json(self._source)).root_node.children[0]
        for key in keys:
            pair = _pair(node, key)
            value = pair.child_by_field_name("value") if pair else None
            if value is None:
                raise ValueError(f"`{'.'.join(keys)}` cannot be located")
            node = value
        return node

    def _comma_after(self, member: Node) -> int | None:
        """The offset of the comma that follows a member, if one does."""
        rest = _without_comments(self._source)[member.end_byte :].lstrip()
        if not rest.startswith(b","):
            return None
        return len(self._source) - len(rest)

    def _has_comments(self, container: Node, member: Node) -> bool:
        before = self._source[container.start_byte : member.start_byte]
        return b"/" in before + self._source[member.end_byte : container.end_byte]

    def _start_of_gap(self, member: Node) -> int:
        """Where the removal of a member starts: at the blank before it, unless that blank ends a comment's line."""
        start = len(self._source[: member.start_byte].rstrip())
        follows_comment = start != len(_without_comments(self._source)[: member.start_byte].rstrip())
        ends_its_line = _LINE_END.match(self._source, member.end_byte)
        if follows_comment and not ends_its_line:
            return member.start_byte
        return start

    def _dump(self, value: Any, indent: bytes) -> bytes:
        text = json.dumps(value, indent=self._indent_unit().decode(), ensure_ascii=False)
        return text.encode().replace(b"\n", b"\n" + indent)

    def _indent_unit(self) -> bytes:
        found = _FIRST_INDENTED_KEY.search(self._source)
        if not found:
            return _DEFAULT_INDENT
        return found[1]

    def _indent_at(self, node: Node) -> bytes:
        line_start = self._source.rfind(b"\n", 0, node.start_byte) + 1
        found = _INDENT.match(self._source, line_start)
        assert found
        return found[0]

    def _slice(self, node: Node) -> bytes:
        return self._source[node.start_byte : node.end_byte]

    def _splice(self, start: int, end: int, new: bytes) -> None:
        self._source = self._source[:start] + new + self._source[end:]


def _pair(parent: Node, key: str) -> Node | None:
    """The object's pair with this key. Of two equal keys, the last one counts."""
    for pair in reversed(parent.named_children):
        if pair.type == "pair" and json.loads(pair.children[0].text or b"") == key:
            return pair
    return None


@lru_cache(maxsize=1)
def _without_comments(source: bytes) -> bytes:
    return _blank_out(source, _find(source, "(comment)"))


@lru_cache(maxsize=1)
def _strict_json(source: bytes) -> bytes:
    """Strict JSON in which everything has the same offset and line."""
    source = _without_comments(source)
    trailing_commas = [comma for comma in _find(source, '","') if _CLOSER.match(source, comma.end_byte)]
    return _blank_out(source, trailing_commas)


def _find(source: bytes, pattern: str) -> list[Node]:
    root = Parser(_JSON).parse(source).root_node
    return QueryCursor(Query(_JSON, f"{pattern} @found")).captures(root).get("found", [])


def _blank_out(source: bytes, nodes: list[Node]) -> bytes:
    """Replace the nodes with spaces, keeping their line ends."""
    result = bytearray(source)
    for node in nodes:
        result[node.start_byte : node.end_byte] = re.sub(rb"[^\n]", b" ", source[node.start_byte : node.end_byte])
    return bytes(result)
