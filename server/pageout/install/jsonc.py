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


class JsoncDocument:
    def __init__(self, text: str) -> None:
        self._source = (text if text.strip() else "{}\n").encode()

    @property
    def text(self) -> str:
        return self._source.decode()

    def values(self) -> Any:
        return json.loads(_plain(self._source))

    def is_blank(self, keys: Keys) -> bool:
        """Whether the object or list holds nothing, not even a comment."""
        node = self._value(keys)
        return not (self._slice(node) if keys else self._source).strip()[1:-1].strip()

    def put(self, keys: Keys, value: Any) -> None:
        parent = self._value(keys[:-1])
        if _pair(parent, keys[-1]):
            node = self._value(keys)
            self._splice(node.start_byte, node.end_byte, self._dumped(value, self._indent_at(node)))
        else:
            self._add(parent, json.dumps(keys[-1]).encode() + b": ", value)

    def append(self, keys: Keys, item: Any) -> None:
        self._add(self._value(keys), b"", item)

    def remove(self, keys: Keys, index: int | None = None) -> None:
        """Remove a setting, or the item at `index` of its list."""
        node = self._value(keys)
        member = node.parent if index is None else node.named_children[index]
        assert member and member.parent
        container, comma = member.parent, self._comma_after(member)
        if container.named_child_count == 1 and not self._has_comments(container, member):
            self._splice(container.start_byte + 1, container.end_byte - 1, b"")
            return
        if comma is not None:
            self._splice(comma, comma + 1, b"")
        self._splice(self._start_of_gap(member), member.end_byte, b"")
        if comma is None and (before := member.prev_sibling) and before.type == ",":
            self._splice(before.start_byte, before.end_byte, b"")

    def _add(self, container: Node, label: bytes, value: Any) -> None:
        last = container.named_children[-1] if container.named_children else None
        close = container.end_byte - 1
        end = len(self._source[:close].rstrip())
        had_comma = last is not None and self._comma_after(last) is not None
        if last and b"\n" not in self._slice(container):
            self._splice(end, end, b" " + label + json.dumps(value).encode() + b"," * had_comma)
        else:
            outer = self._indent_at(container)
            indent = self._indent_at(last) if last else outer + self._indent_unit()
            gap = self._source[end:close] if last or b"\n" in self._source[end:close] else b"\n" + outer
            self._splice(end, close, b"\n" + indent + label + self._dumped(value, indent) + b"," * had_comma + gap)
        if last and not had_comma:
            self._splice(last.end_byte, last.end_byte, b",")

    def _value(self, keys: Keys) -> Node:
        node: Node | None = Parser(_JSON).parse(_plain(self._source)).root_node.children[0]
        for key in keys:
            pair = node and _pair(node, key)
            node = pair and pair.child_by_field_name("value")
        if node is None:
            raise ValueError(f"`{'.'.join(keys)}` cannot be located")
        return node

    def _comma_after(self, member: Node) -> int | None:
        rest = _without_comments(self._source)[member.end_byte :].lstrip()
        return len(self._source) - len(rest) if rest.startswith(b",") else None

    def _has_comments(self, container: Node, member: Node) -> bool:
        before = self._source[container.start_byte : member.start_byte]
        return b"/" in before + self._source[member.end_byte : container.end_byte]

    def _start_of_gap(self, member: Node) -> int:
        """The blank before a member goes with it, unless it ends a line, and perhaps a comment, for what follows."""
        start = len(self._source[: member.start_byte].rstrip())
        after_comment = start != len(_without_comments(self._source)[: member.start_byte].rstrip())
        return member.start_byte if after_comment and not _LINE_END.match(self._source, member.end_byte) else start

    def _dumped(self, value: Any, indent: bytes) -> bytes:
        text = json.dumps(value, indent=self._indent_unit().decode(), ensure_ascii=False)
        return text.encode().replace(b"\n", b"\n" + indent)

    def _indent_unit(self) -> bytes:
        found = re.search(rb'\n([ \t]+)"', self._source)
        return found[1] if found else b"  "

    def _indent_at(self, node: Node) -> bytes:
        found = _INDENT.match(self._source, self._source.rfind(b"\n", 0, node.start_byte) + 1)
        return found[0] if found else b""

    def _slice(self, node: Node) -> bytes:
        return self._source[node.start_byte : node.end_byte]

    def _splice(self, start: int, end: int, new: bytes) -> None:
        self._source = self._source[:start] + new + self._source[end:]


def _pair(parent: Node, key: str) -> Node | None:
    """Of two equal keys, the last one counts."""
    pairs = (pair for pair in reversed(parent.named_children) if pair.type == "pair")
    return next((pair for pair in pairs if json.loads(pair.children[0].text or b"") == key), None)


@lru_cache(maxsize=1)
def _without_comments(source: bytes) -> bytes:
    return _blanked(source, _find(source, "(comment)"))


@lru_cache(maxsize=1)
def _plain(source: bytes) -> bytes:
    """Strict JSON in which everything has the same offset and line."""
    source = _without_comments(source)
    return _blanked(source, [comma for comma in _find(source, '","') if _CLOSER.match(source, comma.end_byte)])


def _find(source: bytes, pattern: str) -> list[Node]:
    root = Parser(_JSON).parse(source).root_node
    return QueryCursor(Query(_JSON, f"{pattern} @found")).captures(root).get("found", [])


def _blanked(source: bytes, nodes: list[Node]) -> bytes:
    result = bytearray(source)
    for node in nodes:
        result[node.start_byte : node.end_byte] = re.sub(rb"[^\n]", b" ", source[node.start_byte : node.end_byte])
    return bytes(result)
