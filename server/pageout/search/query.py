"""A query as the words to look for, each with the terms under which the index may hold it."""

from dataclasses import dataclass
from os.path import commonprefix
from typing import NamedTuple

from pageout.heuristics.stop_words import STOP_WORDS
from pageout.search.languages import LATIN_LANGUAGES, latin_language, small_words_of, stem, without_accents
from pageout.search.terms import folded, term_in
from pageout.search.words import asked_pieces, is_grammar, is_unspaced, parts_of, words_of

MOST_NAME_WORDS = 10
"""A longer query is not taken to spell one identifier."""
_MOST_WORDS = 32
_LEAST_START_CHARS = 3
_LEAST_QUESTION_WORDS = 3
# These say where in a session to look. A question in another language is ranked by its words alone.
_USER_WORDS = frozenset({"user"})
_START_WORDS = frozenset({"first", "initial", "initially", "original", "originally"})
_END_WORDS = frozenset({"current", "currently", "last", "latest", "now", "recent", "still", "yet"})

# The stemmer joins regular forms only.
_IRREGULAR = """begin began begun,break broke broken,bring brought,build built,buy bought,catch caught,child children,
    choose chose chosen,come came,draw drew drawn,drive drove driven,eat ate eaten,feel felt,find found,fly flew flown,
    forget forgot forgotten,freeze froze frozen,get got,give gave given,go went gone,grow grew grown,hang hung,
    hear heard,hide hid hidden,hold held,index indices,keep kept,know knew known,leave left,lose lost,make made,
    mean meant,meet met,pay paid,person people,run ran,say said,see saw seen,sell sold,send sent,speak spoke spoken,
    spend spent,take took taken,teach taught,tell told,think thought,throw threw thrown,win won,write wrote written"""


def _irregular_forms() -> dict[str, list[str]]:
    forms = {}
    for group in _IRREGULAR.split(","):
        words = group.split()
        forms.update(dict.fromkeys(words, words))
    return forms


_FORMS = _irregular_forms()


@dataclass(frozen=True)
class Word:
    text: str
    terms: tuple[str, ...]
    """A chunk that holds any of these holds the word. The first is that of `text` itself."""
    starts: tuple[str, ...]
    """How its forms start in a text that is in lower case and has no accents."""
    is_identifier: bool = False

    def terms_in_other_languages(self) -> list[str]:
        return [term_in(language, self.text) for language in LATIN_LANGUAGES]


class Wording(NamedTuple):
    text: str
    words: list[Word]
    is_phrase: bool
    """Whether it has several words, and is not one name."""
    is_question: bool
    """Whether it has too many words to be a term that the reader has seen."""
    asks_about_user: bool = False
    asks_about_start: bool = False
    asks_about_end: bool = False


def wording_of(query: str) -> Wording:
    words = _words_to_find(query)
    texts = {word.text for word in words if not word.is_identifier}
    is_name = query.isascii() and " " not in query
    is_phrase = len(texts) > 1 and not is_name
    if not is_phrase or len(texts) < _LEAST_QUESTION_WORDS:
        return Wording(query, words, is_phrase, is_question=False)
    return Wording(
        query,
        words,
        is_phrase,
        is_question=True,
        asks_about_user=bool(texts & _USER_WORDS),
        asks_about_start=bool(texts & _START_WORDS),
        asks_about_end=bool(texts & _END_WORDS),
    )


def spelled_words(query: str) -> list[str]:
    """The query's words in order and in lower case, identifiers split."""
    words: list[str] = []
    for word in words_of(query.replace("_", " ")):
        if word.isascii() and word.isalpha():
            words += parts_of(word)
        else:
            words.append(word)
    return list(map(folded, words))


def _words_to_find(query: str) -> list[Word]:
    """The words that carry meaning, then the identifiers that the query may spell."""
    spelled = spelled_words(query)
    words: dict[str, Word] = {}
    for text in _meaningful(spelled):
        for word in _words_in(text):
            words.setdefault(word.terms[0], word)
    found = list(words.values())[:_MOST_WORDS]

    names = ["".join(spelled_words(run)) for run in words_of(query)]
    if len(spelled) <= MOST_NAME_WORDS:
        names.append("".join(spelled))
    identifiers = [name for name in dict.fromkeys(names) if name.isascii() and name and name not in spelled]
    for name in identifiers[:_MOST_WORDS]:
        found.append(Word(name, (stem(name),), (_start(name),), is_identifier=True))
    return found


def _meaningful(words: list[str]) -> list[str]:
    small_words = STOP_WORDS
    language = latin_language(words)
    if language:
        small_words = small_words.union(small_words_of(language))
    meaningful = [word for word in words if word not in small_words and not is_grammar(word)]
    if not meaningful:
        return words
    return meaningful


def _words_in(text: str) -> list[Word]:
    if is_unspaced(text):
        return [Word(piece, (piece,), (piece,)) for piece in asked_pieces(text)]
    forms = dict.fromkeys([text, *_FORMS.get(text, ())])
    return [Word(text, tuple(map(stem, forms)), tuple(map(_start, forms)))]


def _start(word: str) -> str:
    plain = without_accents(word)
    shared = commonprefix([plain, stem(word)])  # noqa: RUF071
    if len(shared) < _LEAST_START_CHARS:
        return plain
    return shared
