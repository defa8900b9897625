"""Text that the user asked to forget, known by a salted hash so that it is kept out without being kept."""

import json
import secrets
from pathlib import Path
from typing import Any

from pageout import files
from pageout.archive.fingerprints import digest
from pageout.archive.rewriting import as_it_is, rewritten
from pageout.redaction.placeholders import redact

PLACEHOLDER = "[forgotten]"
# The first characters are stored in the clear, to find the places worth hashing.
_OPENING = 2


class Forgotten:
    def __init__(self, home: Path) -> None:
        self._path = home / "forgotten.json"
        self._texts = json.loads(self._path.read_bytes()) if self._path.exists() else []

    def add(self, text: str) -> None:
        salt = secrets.token_hex(8)
        # As the store holds it: redacted, on one line in a title, or as JSON inside an OpenAI call's arguments.
        plain = {text, redact(text), " ".join(text.split())}
        for form in plain | {json.dumps(one, ensure_ascii=only)[1:-1] for one in plain for only in (True, False)}:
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
        return rewritten(value, lambda text, _: self.remove_from(text), as_it_is, [])
