"""Split text into words, in scripts with spaces and without."""

import re
import unicodedata

_HAN = "\u3005\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
_HIRAGANA = "\u3041-\u309f"
_KATAKANA = "\u30a1-\u30fa\u30fc-\u30ff"
_HANGUL = "\uac00-\ud7a3"
_THAI_LAO_BURMESE_KHMER = "\u0e01-\u0eff\u1000-\u109f\u1780-\u17d3"
_UNSPACED_SCRIPTS = (_HAN, _HIRAGANA, _KATAKANA, _HANGUL, _THAI_LAO_BURMESE_KHMER)
_UNSPACED = re.compile("|".join(f"[{script}]+" for script in _UNSPACED_SCRIPTS))
_WORD = re.compile(f"{_UNSPACED.pattern}|[^ {''.join(_UNSPACED_SCRIPTS)}]+")
_HAS_MEANING_ALONE = re.compile(f"[{_HAN}{_HANGUL}]")
_GRAMMAR = re.compile(f"[{_HIRAGANA}]+")
_KOREAN_PARTICLES = "은는이가을를에의도"
# A longer run of characters is a phrase, in which some words are single characters.
_LONGEST_WORD_CHARS = 4
_PART = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")


class _Separators(dict[int, str]):
    """A table for `str.translate`. Unlike `\\w`, it keeps the marks with which many scripts write vowels."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        if unicodedata.name(character, "").startswith("VARIATION SELECTOR"):
            character = ""
        elif character != "_" and unicodedata.category(character)[0] not in "LMN":
            character = " "
        self[code] = character
        return character


_SEPARATORS = _Separators()


def words_of(text: str) -> list[str]:
    """The words in order, identifiers whole. In a script without spaces, each run counts as one."""
    return _WORD.findall(unicodedata.normalize("NFKC", text).translate(_SEPARATORS))


def parts_of(identifier: str) -> list[str]:
    """`parseHTTP2` has the parts `parse`, `HTTP` and `2`."""
    return _PART.findall(identifier)


def is_unspaced(word: str) -> bool:
    return not word.isascii() and _UNSPACED.match(word) is not None


def is_grammar(word: str) -> bool:
    """Whether it is in the script of Japanese endings and particles."""
    return _GRAMMAR.fullmatch(word) is not None


def indexed_pieces(run: str) -> list[str]:
    """The pieces by which a run without spaces can be found."""
    if _HAS_MEANING_ALONE.match(run):
        return [*_pairs(run), *run]
    return _pairs(run)


def asked_pieces(run: str) -> list[str]:
    """The pieces to look for. They are among the `indexed_pieces` of any text that holds the run."""
    if len(run) > _LONGEST_WORD_CHARS:
        return indexed_pieces(run)
    if len(run) == 2 and run[1] in _KOREAN_PARTICLES:
        return [run, run[0]]
    return _pairs(run)


def _pairs(run: str) -> list[str]:
    if len(run) == 1:
        return [run]
    return list(map(str.__add__, run, run[1:]))
