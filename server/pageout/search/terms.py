"""Text to the terms that a store holds for it."""

from functools import lru_cache
from string import ascii_letters, digits

from pageout.conversation.word_cache import WordCache
from pageout.search.languages import LATIN_LANGUAGES, latin_language, stem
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
_MOST_WORD_CHARS = 80
_MOST_NUMBERS_IN_A_NAME = 2
_STEMS_CACHED = 20_000
_WORDS_CACHED = 200_000


def limit_cached_words(most_words: int) -> None:
    """For a process that must stay small."""
    _TERMS.most_words = _PROSE_TERMS.most_words = most_words


def index_terms(text: str) -> str:
    """The terms of a text, which spaces separate. An identifier counts as its parts, and as those parts joined."""
    return _cached_terms(text, _TERMS)


def prose_terms(text: str) -> str:
    terms = _cached_terms(text, _PROSE_TERMS)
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


def _cached_terms(text: str, cache: WordCache[str]) -> str:
    # Claude Code puts an arrow between a line's number and its text, and such a pair is seldom seen twice.
    spaced = text.replace("→", " ").encode(errors="replace").translate(_TO_SPACES)
    return " ".join(map(cache.__getitem__, set(spaced.split())))


def terms_of_word(word: str) -> list[str]:
    """The terms of one of the `words_of` a text."""
    if is_unspaced(word):
        return indexed_pieces(word)
    if len(word) > _MOST_WORD_CHARS:
        return []
    if word.isdigit():
        return [word]
    is_plain = word.isalpha() and word[1:].islower()
    if is_plain:
        return [_cached_stem(folded(word))]
    forms = [word.replace("_", ""), *word.split("_")]
    is_snake_case = word.islower() and forms[0].isalpha()
    if word.isascii() and not is_snake_case:
        parts = parts_of(word)
        # A hash has no parts that anyone would ask for.
        is_hash = sum(map(str.isdigit, parts)) > _MOST_NUMBERS_IN_A_NAME
        if not is_hash:
            forms += parts
    return list(map(_cached_stem, set(folded(" ".join(forms)).split())))


_cached_stem = lru_cache(maxsize=_STEMS_CACHED)(stem)


def _terms_of_run(run: bytes) -> str:
    """A run is what stands between ASCII's separators, so it may be several words."""
    if run.isdigit():
        return run.decode()
    if run.isascii():
        return " ".join(terms_of_word(run.decode()))
    terms = []
    for word in words_of(run.decode()):
        terms += terms_of_word(word)
    return " ".join(terms)


def _prose_terms_of_run(run: bytes) -> str:
    return " ".join(map(said, _TERMS[run].split()))


_TERMS = WordCache(_terms_of_run, _WORDS_CACHED)
_PROSE_TERMS = WordCache(_prose_terms_of_run, _WORDS_CACHED)
