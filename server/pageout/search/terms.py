"""Text to index terms, the same way for entries and for queries."""

import re
from functools import lru_cache
from string import ascii_letters, digits

from pageout.heuristics.stop_words import STOP_WORDS

_WORD_BYTES = (ascii_letters + digits + "_").encode()
_SEPARATORS = bytes(range(128)).translate(None, _WORD_BYTES)
_TO_SPACES = bytes.maketrans(_SEPARATORS, b" " * len(_SEPARATORS))
_PART = re.compile(rb"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_QUERY_WORD = re.compile(r"[^\W_]+")
_MOST_WORD_BYTES = 80
_MOST_NUMBERS_IN_A_NAME = 2
_WORDS_CACHED = 20_000
_ENDING_CHARS = 200
MOST_NAME_WORDS = 10
"""A longer query is not taken to spell one identifier."""
_MOST_TERMS = 24

# The stemmer joins regular forms only.
_IRREGULAR = """begin began begun,break broke broken,bring brought,build built,buy bought,catch caught,child children,
    choose chose chosen,come came,draw drew drawn,drive drove driven,eat ate eaten,feel felt,find found,fly flew flown,
    forget forgot forgotten,freeze froze frozen,get got,give gave given,go went gone,grow grew grown,hang hung,
    hear heard,hide hid hidden,hold held,index indices,keep kept,know knew known,leave left,lose lost,make made,
    mean meant,meet met,pay paid,person people,run ran,say said,see saw seen,sell sold,send sent,speak spoke spoken,
    spend spent,take took taken,teach taught,tell told,think thought,throw threw thrown,win won,write wrote written"""

# Terms that no word can be: what kind of turn this is, and who a turn such as "Ana: ..." is by.
QUESTION = "0q0"
SPEAKER = "0s0"
_SPEAKER_PREFIX = re.compile(r"(\w{2,30}): ")


def _irregular_forms() -> dict[str, list[str]]:
    forms = {}
    for group in _IRREGULAR.split(","):
        words = group.split()
        forms.update(dict.fromkeys(words, words))
    return forms


_FORMS = _irregular_forms()


def forms_of(word: str) -> list[str]:
    """A word, with its irregular forms if it has any."""
    return _FORMS.get(word, [word])


def traits(turn: str) -> str:
    """The extra terms of a turn of the dialogue, each after a space."""
    terms = ""
    if turn[-_ENDING_CHARS:].rstrip().endswith("?"):
        terms += f" {QUESTION}"
    speaker = _SPEAKER_PREFIX.match(turn)
    if speaker:
        terms += f" {SPEAKER}{speaker[1]}"
    return terms


def speaker_terms(name: str) -> str:
    """The terms by which a turn is found under its speaker's name, each after a space."""
    if not name:
        return ""
    return " ".join(["", index_terms(name), *(SPEAKER + word for word in query_words(name))])


def index_terms(text: str) -> str:
    """Each distinct word once. An identifier also counts as its parts, and as those parts joined."""
    words = set(text.encode(errors="replace").translate(_TO_SPACES).split())
    return b" ".join(map(_terms_of_word, words)).decode()


@lru_cache(maxsize=_WORDS_CACHED)
def _terms_of_word(word: bytes) -> bytes:
    is_plain = word.isalpha() and word[1:].islower()
    if is_plain or not word.isascii():
        return word
    if len(word) > _MOST_WORD_BYTES:
        return b""
    parts = _PART.findall(word)
    # A hash has no parts that anyone would ask for.
    is_hash = sum(map(bytes.isdigit, parts)) > _MOST_NUMBERS_IN_A_NAME
    if len(parts) <= 1 or is_hash:
        return word
    return b" ".join([word.replace(b"_", b""), *word.split(b"_"), *parts])


def query_words(query: str) -> list[str]:
    """The query's words in order and in lower case, identifiers split."""
    words: list[str] = []
    for word in _QUERY_WORD.findall(query):
        if word.isascii() and word.isalpha():
            words += map(bytes.decode, _PART.findall(word.encode()))
        else:
            words.append(word)
    return list(map(str.lower, words))


def query_terms(query: str) -> tuple[list[str], list[str]]:
    """The words that carry meaning, and the identifiers that the query may spell."""
    words = query_words(query)
    meaningful = [word for word in words if word not in STOP_WORDS]
    if not meaningful:
        meaningful = words
    names = ["".join(query_words(run)) for run in re.findall(r"\w+", query)]
    if len(words) <= MOST_NAME_WORDS:
        names.append("".join(words))
    identifiers = [name for name in names if name and name not in words]
    return _first_distinct(meaningful), _first_distinct(identifiers)


def _first_distinct(terms: list[str]) -> list[str]:
    return list(dict.fromkeys(terms))[:_MOST_TERMS]
