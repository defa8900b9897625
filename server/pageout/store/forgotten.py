"""Text that the user asked to forget, known by a salted hash so that it is kept out without being kept."""

import json
import secrets
from pathlib import Path
from typing import Any

from pageout.store import files
from pageout.store.fingerprints import digest

PLACEHOLDER = "[forgotten]"
# The first characters are stored in the clear, to find the places worth hashing.
_OPENING = 2


class Forgotten:
    def __init__(self, home: Path) -> None:
        self._path = home / "forgotten.json"
        self._texts = json.loads(self._path.read_bytes()) if self._path.exists() else []

    def add(self, text: str) -> None:
        salt = secrets.token_hex(8)
        # Call arguments in the OpenAI formats are JSON inside a string.
        for form in {text, json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1]}:
            self._texts.append(
                {"opening": form[:_OPENING], "length": len(form), "salt": salt, "hash": digest(salt + form)}
            )
        files.write_whole(self._path, [json.dumps(self._texts).encode()])

    def remove_from(self, text: str) -> str:
        for known in self._texts:
            at = text.find(known["opening"])
            while at >= 0:
                candidate = text[at : at + known["length"]]
                if digest(known["salt"] + candidate) == known["hash"]:
                    text = text[:at] + text[at:].replace(candidate, PLACEHOLDER)
                    break
                at = text.find(known["opening"], at + 1)
        return text

    def remove_within(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.remove_from(key): self.remove_within(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.remove_within(item) for item in value]
        return self.remove_from(value) if isinstance(value, str) else value
