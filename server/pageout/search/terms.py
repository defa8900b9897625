"""Text to the terms that a store holds for it."""

import re
from functools import lru_cache
from string import ascii_letters, digits

from pageout.conversation.word_cache import WordCache
from pageout.search.languages import LATIN_LANGUAGES, english_stems, latin_language, stem
from pageout.search.words import indexed_pieces, is_unspaced, parts_of, words_of

# No word holds one of these signs, so the terms that do are apart from all words.
_SAID = "§"
"""Opens each term of prose, so that no amount of tool output can hide the prose that has a word."""
_LANGUAGE = "¦"
QUESTION = "¿"
"""The term of a turn that ends by asking."""
TURN = "¶"
"""The term of the first chunk of each turn of the dialogue."""
NOT_ENGLISH = "¡"
"""The term of prose that also has the stems of another language in Latin script."""

_WORD_BYTES = (ascii_letters + digits + "_").encode()
_SEPARATORS = bytes(range(128)).translate(None, _WORD_BYTES)
_TO_SPACES = bytes.maketrans(_SEPARATORS, b" " * len(_SEPARATORS))
_LINE_NUMBER = re.compile(r"\n *+[0-9]++[\t→] *+")
# Where `parts_of` cuts between two underscores.
_HAS_INNER_PARTS = re.compile(r"[a-z][A-Z\d]|\d[A-Za-z]|[A-Z](?:\d|[A-Z][a-z])")
_MOST_WORD_CHARS = 80
_MOST_NUMBERS_IN_A_NAME = 2
_STEMS_CACHED = 20_000
_WORDS_CACHED = 200_000


def limit_cached_words(most_words: int) -> None:
    """For a process that must stay small."""
    _TERMS.most_words = most_words


def index_terms(text: str) -> str:
    """The terms of a text, which spaces separate. An identifier counts as its parts, and as those parts joined."""
    spaced = text.encode(errors="replace").translate(_TO_SPACES)
    return " ".join(map(_TERMS.__getitem__, set(spaced.split())))


def has_line_numbers(text: str) -> bool:
    return _LINE_NUMBER.match(f"\n{text[:_MOST_WORD_CHARS]}") is not None


def numbered_terms(text: str) -> str:
    """With the lines' numbers, a search for 404 would find every file that is long enough."""
    return index_terms(_LINE_NUMBER.sub(" ", f"\n{text}"))


def prose_terms(text: str) -> str:
    terms = f" {_SAID}".join(["", *index_terms(text).split()])
    language = latin_language(text.lower().split())
    if not language:
        return terms
    words = set(map(folded, words_of(text.replace("_", " "))))
    stems = [said(term_in(language, word)) for word in words if len(word) <= _MOST_WORD_CHARS]
    return " ".join([terms, NOT_ENGLISH, *stems])


def said(term: str) -> str:
    """A term as prose has it."""
    return _SAID + term


@lru_cache(maxsize=_STEMS_CACHED)
def term_in(language: str, word: str) -> str:
    """A word's term in one of the `LATIN_LANGUAGES`."""
    return f"{LATIN_LANGUAGES.index(language)}{_LANGUAGE}{stem(word, language)}"


def folded(word: str) -> str:
    return word.replace("İ", "i").casefold()


def _terms_of_run(run: bytes) -> str:
    """A run is what stands between ASCII's separators, so it may be several words."""
    if run.isascii():
        return _terms_of_ascii(run.decode())
    return " ".join(map(_terms_of_word, words_of(run.decode())))


def _terms_of_word(word: str) -> str:
    if word.isascii():
        return _terms_of_ascii(word)
    if is_unspaced(word):
        return " ".join(indexed_pieces(word))
    if len(word) > _MOST_WORD_CHARS:
        return ""
    if word.isdigit():
        return word
    return " ".join(map(stem, set(folded(_joined_and_apart(word)).split())))


def _terms_of_ascii(word: str) -> str:
    if len(word) > _MOST_WORD_CHARS:
        return ""
    if word.isdigit():
        return word
    forms = _joined_and_apart(word)
    if _HAS_INNER_PARTS.search(word):
        parts = parts_of(word)
        # A hash has no parts that anyone would ask for.
        is_hash = sum(map(str.isdigit, parts)) > _MOST_NUMBERS_IN_A_NAME
        if not is_hash:
            forms = " ".join({*forms.split(), *parts})
    return " ".join(english_stems(forms.lower().split()))


def _joined_and_apart(word: str) -> str:
    if "_" not in word:
        return word
    return f"{word.replace('_', '')} {word.replace('_', ' ')}"


_TERMS = WordCache(_terms_of_run, _WORDS_CACHED)
