"""Names: the paths, identifiers and hashes that an agent has to repeat exactly."""

import re
from string import ascii_letters, digits

from pageout.conversation.word_cache import WordCache
from pageout.heuristics.actions import file_key

_NAME_BYTES = (ascii_letters + digits + "_./@-").encode()
_OTHER_BYTES = bytes(range(256)).translate(None, delete=_NAME_BYTES)
# Translating bytes and splitting is an order of magnitude faster than a pattern over the whole text.
_OTHERS_TO_SPACES = bytes.maketrans(_OTHER_BYTES, b" " * len(_OTHER_BYTES))
_PATH = re.compile(r"/(?<=[\w@.-]/)[\w@.-]*[\w@-]\.[A-Za-z]\w{0,5}$", re.ASCII)
_WORD = re.compile(r"\w{5,80}", re.ASCII)
# A capital after a small letter, an underscore inside, or a digit beside a letter.
_COMPOUND = re.compile(r"[A-Z_0-9](?:(?<=[a-z][A-Z])|(?<=[^_]_)[^_]|(?<=[A-Za-z][0-9])|(?<=[0-9])[A-Za-z])")
_SHORTEST_RUN = 5
_LONGEST_RUN = 299
_CACHED_RUNS = 50_000


def names_in(text: str) -> set[str]:
    """The compound words of a text, such as `max_size` or `a1b2c3`, and the `file_key` of each path."""
    runs = text.replace("\\n", " ").encode(errors="replace").translate(_OTHERS_TO_SPACES).split()
    return set().union(*filter(None, map(_NAMES.__getitem__, runs)))


def _names_in_run(run: bytes) -> tuple[str, ...]:
    """The names in one unbroken run of the characters that names are made of."""
    if not _SHORTEST_RUN <= len(run) <= _LONGEST_RUN:
        return ()
    is_plain_word = run.isalpha() and run[1:].islower()
    if is_plain_word or run.isdigit():
        return ()
    text = run.decode().rstrip(".")
    if "/" not in text and not _COMPOUND.search(text):
        return ()
    words = tuple(filter(_COMPOUND.search, _WORD.findall(text)))
    if "/" in text and _PATH.search(text):
        return (*words, file_key(text))
    return words


_NAMES = WordCache(_names_in_run, _CACHED_RUNS)
