"""The file of pinned rules."""

from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from pageout.archive.records import Pin
from pageout.stores.local.folder import lock_path
from pageout.stores.local.list_file import ListFile


def all_pins(home: Path) -> list[Pin]:
    return [Pin(**pin) for pin in _file(home).read()]


def change_pins(home: Path, add: Sequence[Pin], remove: Sequence[Pin]) -> None:
    with FileLock(lock_path(home, "pins"), mode=0o600):
        kept = [pin for pin in all_pins(home) if pin not in remove]
        distinct = dict.fromkeys([*kept, *add])
        _file(home).write(list(map(Pin._asdict, distinct)))


def damage_to_pins(home: Path) -> list[str]:
    return _file(home).damage("pins may be missing: pin them again")


def _file(home: Path) -> ListFile:
    return ListFile(home / "pins.json", _is_pin)


def _is_pin(item: object) -> bool:
    if not isinstance(item, dict) or not isinstance(item.get("rule"), str):
        return False
    return all(name in Pin._fields and isinstance(value, str | None) for name, value in item.items())
