"""Names: the paths, identifiers and hashes that an agent has to repeat exactly."""

import re
from functools import lru_cache
from itertools import chain
from string import ascii_letters, digits

from pageout.heuristics.actions import file_key

_KEPT = (ascii_letters + digits + "_./@-").encode()
# Translating bytes and splitting is an order of magnitude faster than a pattern over the whole text.
_SEPARATE = bytes(byte if byte in _KEPT else 32 for byte in range(256))
_PATH = re.compile(r"[\w@.-]/[\w@.-]*[\w@-]\.[A-Za-z]\w{0,5}$")
_WORD = re.compile(r"\w{5,80}")
_COMPOUND = re.compile(r"[a-z][A-Z]|[^_]_[^_]|[A-Za-z]\d|\d[A-Za-z]")
_LONGEST = 300


def names_in(text: str) -> set[str]:
    runs = set(text.encode(errors="replace").translate(_SEPARATE).split())
    return set(chain.from_iterable(map(_names, runs)))


@lru_cache(maxsize=20_000)
def _names(run: bytes) -> tuple[str, ...]:
    if not 4 < len(run) < _LONGEST or run.isdigit() or (run.isalpha() and run[1:].islower()):
        return ()
    text = run.decode().rstrip(".")
    words = tuple(filter(_COMPOUND.search, _WORD.findall(text)))
    return (*words, file_key(text)) if "/" in text and _PATH.search(text) else words
