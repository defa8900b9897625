"""Rules that the user pinned, for a project or for one session. No tool changes them."""

import json
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from pageout import files
from pageout.errors import StoreError


class Pin(NamedTuple):
    rule: str
    project: str | None = None
    session: str | None = None

    def applies_to(self, project: str | None, session: str | None) -> bool:
        if self.session is not None:
            return self.session == session
        return self.project is None or (project is not None and Path(project).is_relative_to(self.project))


def all_pins(home: Path) -> list[Pin]:
    path = home / "pins.json"
    try:
        return [Pin(**pin) for pin in json.loads(path.read_bytes())]
    except FileNotFoundError:
        return []
    except (ValueError, TypeError) as error:
        raise StoreError(f"{path} is damaged: {error}. Correct it or delete it, and pin the rules again.") from None


def change_pins(home: Path, add: list[Pin], remove: list[Pin]) -> None:
    with FileLock(home / "locks" / "pins", mode=0o600):
        pins = dict.fromkeys([*(pin for pin in all_pins(home) if pin not in remove), *add])
        files.write_whole(home / "pins.json", [json.dumps([pin._asdict() for pin in pins], indent=1).encode()])
