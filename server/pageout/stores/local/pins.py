"""The file of pinned rules."""

import json
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from pageout import files
from pageout.archive.records import Pin
from pageout.errors import StoreError
from pageout.stores.local.folder import lock_path

_FILE_NAME = "pins.json"


def all_pins(home: Path) -> list[Pin]:
    path = home / _FILE_NAME
    try:
        return [Pin(**pin) for pin in json.loads(path.read_bytes())]
    except FileNotFoundError:
        return []
    except (ValueError, TypeError) as error:
        raise StoreError(f"{path} is damaged: {error}. Correct it or delete it, and pin the rules again.") from None


def change_pins(home: Path, add: Sequence[Pin], remove: Sequence[Pin]) -> None:
    with FileLock(lock_path(home, "pins"), mode=0o600):
        kept = [pin for pin in all_pins(home) if pin not in remove]
        distinct = dict.fromkeys([*kept, *add])
        text = json.dumps(list(map(Pin._asdict, distinct)), indent=1)
        files.write_whole(home / _FILE_NAME, [text.encode()])
