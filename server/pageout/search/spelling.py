"""For a query that matches nothing: the stored words that it may be the start of, or a typo for."""

from collections import Counter
from collections.abc import Callable, Iterator
from string import ascii_lowercase

from pageout.search.candidates import Candidates
from pageout.search.languages import stem, without_accents
from pageout.search.query import Word, spelled_words
from pageout.search.terms import folded
from pageout.search.words import is_unspaced, words_of

_MOST_WORDS = 4
_LEAST_PREFIX_CHARS = 3
# Shorter words are one letter away from many others. Longer ones are not typed.
_TYPO_CHARS = range(5, 31)
_CHUNKS_READ = 10
_MOST_GUESSES = 3
_RUSSIAN_LETTERS = "абвгдежзийклмнопрстуфхцчшщъыьэюя"


class Speller:
    """`texts_of` gives the texts of chunks."""

    def __init__(self, candidates: Candidates, texts_of: Callable[[list[int]], list[str]]) -> None:
        self._candidates = candidates
        self._texts_of = texts_of

    def guesses(self, words: list[Word]) -> list[str]:
        """Stored words that are spelled much like these."""
        asked = [word.text for word in words if not word.is_identifier]
        if len(asked) > _MOST_WORDS:
            return []
        guesses = []
        for text in asked:
            # A number or an id that is nearly right is another one.
            if not text.isalpha() or is_unspaced(text):
                continue
            found = self._completions(without_accents(text))
            if not found:
                found = self._corrections(text)
            guesses += found
        return guesses

    def _completions(self, prefix: str) -> list[str]:
        if len(prefix) < _LEAST_PREFIX_CHARS:
            return []
        chunk_ids = self._candidates.with_prefix(prefix, _CHUNKS_READ)
        return self._most_frequent(chunk_ids, lambda word: without_accents(word).startswith(prefix))

    def _corrections(self, text: str) -> list[str]:
        if len(text) not in _TYPO_CHARS:
            return []
        terms = set(map(stem, _one_edit_away(text)))
        chunk_ids = self._candidates.with_any(sorted(terms), _CHUNKS_READ)
        return self._most_frequent(chunk_ids, lambda word: stem(word) in terms)

    def _most_frequent(self, chunk_ids: list[int], is_wanted: Callable[[str], bool]) -> list[str]:
        counts: Counter[str] = Counter()
        for text in self._texts_of(chunk_ids):
            counts.update(spelled_words(text))
            counts.update(map(folded, words_of(text.replace("_", ""))))
        wanted = [word for word, _ in counts.most_common() if is_wanted(word)]
        return wanted[:_MOST_GUESSES]


def _one_edit_away(word: str) -> Iterator[str]:
    """Each text that has a letter more, less or changed, or two letters swapped."""
    letters = set(word) | set(ascii_lowercase)
    if word[0] in _RUSSIAN_LETTERS:
        letters = set(_RUSSIAN_LETTERS)
    for at in range(len(word) + 1):
        before, after = word[:at], word[at:]
        yield before + after[1:]
        yield before + after[1:2] + after[:1] + after[2:]
        for letter in letters:
            yield before + letter + after
            yield before + letter + after[1:]
