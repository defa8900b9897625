"""A small JSON list that nothing else can give back, such as the pins. A copy stands in if it is damaged."""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from pageout import files


class ListFile:
    def __init__(self, path: Path, is_item: Callable[[Any], bool]) -> None:
        self.path = path
        self._copy = path.with_name(f"{path.name}.copy")
        self._is_item = is_item

    def read(self) -> list[Any]:
        """The items. If the file is damaged, those of its copy, or else those that can still be made out."""
        data = _bytes_of(self.path)
        if data is None:
            return []
        items = self._parse(data)
        if items is None:
            items = self._parse(_bytes_of(self._copy))
        if items is None:
            items = self._whole_items_in(data)
        return items

    def write(self, items: Sequence[Any]) -> None:
        data = json.dumps(items, indent=1).encode()
        # The copy goes first, so that it never holds what the file has been rid of.
        files.write_whole(self._copy, [data])
        files.write_whole(self.path, [data])

    def damage(self, loss: str) -> list[str]:
        """A sentence if the file is damaged. `loss` says what follows when there is no copy."""
        data = _bytes_of(self.path)
        if data is None or self._parse(data) is not None:
            return []
        if self._parse(_bytes_of(self._copy)) is None:
            return [f"{self.path} is damaged, so {loss}."]
        return [f"{self.path} is damaged, so {self._copy.name} is used. Copy that over it."]

    def _parse(self, data: bytes | None) -> list[Any] | None:
        if data is None:
            return None
        with suppress(ValueError, RecursionError):
            items = json.loads(data)
            if isinstance(items, list) and all(map(self._is_item, items)):
                return items
        return None

    def _whole_items_in(self, data: bytes) -> list[Any]:
        text = data.decode(errors="replace")
        items = []
        for opening in re.finditer(r"\{", text):
            with suppress(ValueError, RecursionError):
                item, _ = json.JSONDecoder().raw_decode(text, opening.start())
                if self._is_item(item):
                    items.append(item)
        return items


def _bytes_of(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None
