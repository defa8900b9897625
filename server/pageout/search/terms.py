"""Text to index terms, the same way for entries and for queries."""

import re
from functools import lru_cache
from string import ascii_letters, digits

from pageout.heuristics.stop_words import STOP_WORDS

_WORD_BYTES = (ascii_letters + digits + "_").encode()
_SEPARATE = bytes(byte if byte in _WORD_BYTES or byte > 127 else 32 for byte in range(256))
_PART = re.compile(rb"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_QUERY_WORD = re.compile(r"[^\W_]+")
_LONGEST = 80
_MOST_TERMS = 24

# The stemmer joins regular forms only.
_IRREGULAR = """begin began begun,break broke broken,bring brought,build built,buy bought,catch caught,child children,
    choose chose chosen,come came,draw drew drawn,drive drove driven,eat ate eaten,feel felt,find found,fly flew flown,
    forget forgot forgotten,freeze froze frozen,get got,give gave given,go went gone,grow grew grown,hang hung,
    hear heard,hide hid hidden,hold held,index indices,keep kept,know knew known,leave left,lose lost,make made,
    mean meant,meet met,pay paid,person people,run ran,say said,see saw seen,sell sold,send sent,speak spoke spoken,
    spend spent,take took taken,teach taught,tell told,think thought,throw threw thrown,win won,write wrote written"""
FORMS = {word: group.split() for group in _IRREGULAR.split(",") for word in group.split()}

# Terms that no word can be: what kind of turn this is, and who a turn such as "Ana: ..." is by.
QUESTION, SPEAKER = "0q0", "0s0"
_SPEAKER = re.compile(r"(\w{2,30}): ")


def traits(prose: str) -> str:
    speaker = _SPEAKER.match(prose)
    return (f" {QUESTION}" if prose[-200:].rstrip().endswith("?") else "") + (
        f" {SPEAKER}{speaker[1]}" if speaker else ""
    )


def index_terms(text: str) -> str:
    """Each distinct word once. An identifier also counts as its parts, and as those parts joined."""
    words = set(text.encode(errors="replace").translate(_SEPARATE).split())
    return b" ".join(map(_forms, words)).decode()


@lru_cache(maxsize=20_000)
def _forms(word: bytes) -> bytes:
    if word.isalpha() and word[1:].islower():
        return word
    if len(word) > _LONGEST and word.isascii():
        return b""
    parts = _PART.findall(word) if word.isascii() else []
    # A hash has no parts that anyone would ask for.
    if len(parts) < 2 or sum(map(bytes.isdigit, parts)) > 2:
        return word
    return b" ".join([word.replace(b"_", b""), *word.split(b"_"), *parts])


def query_words(query: str) -> list[str]:
    """The query's words in order, identifiers split."""
    words = []
    for word in _QUERY_WORD.findall(query):
        parts = [part.decode() for part in _PART.findall(word.encode())] if word.isascii() else []
        words += parts if parts and not any(map(str.isdigit, parts)) else [word]
    return [word.lower() for word in words]


def query_terms(query: str) -> tuple[list[str], list[str]]:
    """The words that carry meaning, and the identifiers that the query may spell."""
    words = query_words(query)
    meaningful = [word for word in words if word not in STOP_WORDS] or words
    spelled = ["".join(query_words(run)) for run in re.findall(r"\w+", query)]
    spelled += ["".join(words)] if len(words) <= 10 else []
    return list(dict.fromkeys(meaningful))[:_MOST_TERMS], [
        name for name in dict.fromkeys(spelled) if name and name not in words
    ][:_MOST_TERMS]
