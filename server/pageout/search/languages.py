"""Stems by language. A word's script names its language, except in Latin script, where the small words around it do."""

import re
import threading
import unicodedata
from collections import Counter
from functools import cache, partial

import Stemmer

from pageout.heuristics.stop_words import STOP_WORDS

_BY_SCRIPT = {
    "ARABIC": "arabic",
    "ARMENIAN": "armenian",
    "CYRILLIC": "russian",
    "DEVANAGARI": "hindi",
    "GREEK": "greek",
    "TAMIL": "tamil",
}

# Frequent words that are neither English nor usual in code.
_SMALL_WORDS = {
    "czech": "jsem jsme jsou není že ale také když nebo který proč jak byl bude se na je",
    "danish": "og ikke jeg det til er har af på skal hvad hvorfor blev vi som",
    "dutch": "het een van niet zijn wij dat voor met ook naar wat waarom hebben wordt ik de",
    "finnish": "ja ei että oli ovat mutta kun myös tämä mikä miksi kanssa olen",
    "french": "le la les des une un est sont nous vous pas pour dans avec que qui du et je au pourquoi été avons de",
    "german": "der die das und ist sind nicht ein eine wir ich mit für auf den dem zu von warum wurde haben im bitte",
    "hungarian": "az és hogy nem egy van meg volt csak már miért kell",
    "indonesian": "yang dan tidak ini itu dengan untuk dari kami kita sudah akan saya",
    "italian": "il gli che non una sono per della delle di è abbiamo perché anche questo le la con",
    "norwegian": "og ikke jeg det til er har av på skal hva hvorfor ble vi som",
    "polish": "nie się jest że na są ale jak dla czy został dlaczego tego oraz",
    "portuguese": "não uma um são para com que da dos das em é foi nós você por porque de",
    "romanian": "și este sunt nu pentru cu că să în din fost care",
    "spanish": "el los las una un que es para con por del está están hemos qué pero como se la en de",
    "swedish": "och inte jag det att är har på för ska vad varför vi som",
    "turkish": "bir ve bu için ile değil çok daha ama neden olarak gibi",
}
# A text is taken for another language if more than one word in this many is among its small words.
_SMALL_WORD_ONE_IN = 12

LATIN_LANGUAGES = tuple(_SMALL_WORDS)
"""Those besides English."""


def _languages_by_word() -> dict[str, list[str]]:
    languages: dict[str, list[str]] = {}
    for language, words in _SMALL_WORDS.items():
        for word in words.split():
            languages.setdefault(word, []).append(language)
    return languages


_LANGUAGES_BY_WORD = _languages_by_word()


def latin_language(words: list[str]) -> str | None:
    """The language of some words in lower case, if it is written in Latin script and is not English."""
    small_words = list(filter(_LANGUAGES_BY_WORD.__contains__, words))
    if len(small_words) * _SMALL_WORD_ONE_IN <= len(words):
        return None
    votes: Counter[str] = Counter()
    for word in small_words:
        votes.update(_LANGUAGES_BY_WORD[word])
    language, count = votes.most_common(1)[0]
    if count <= sum(map(STOP_WORDS.__contains__, words)):
        return None
    return language


def small_words_of(language: str) -> list[str]:
    return _SMALL_WORDS[language].split()


def script_of(character: str) -> str:
    return unicodedata.name(character, "").partition(" ")[0]


def stem(word: str, latin_language: str = "english") -> str:
    """The stem of a word in lower case, without accents."""
    if latin_language == "english" and word.isascii():
        return _stemmers.stem("english", word)
    language = _BY_SCRIPT.get(script_of(word[0]), latin_language)
    if language == "english":
        word = without_accents(word)
    return without_accents(_stemmers.stem(language, word))


def english_stems(words: list[str]) -> list[str]:
    """The `stem` of each of some words in ASCII."""
    stems: list[str] = _stemmers.of("english").stemWords(words)
    return stems


class _Stemmers(threading.local):
    """A stemmer must not be shared between threads."""

    def __init__(self) -> None:
        self.of = cache(partial(Stemmer.Stemmer, maxCacheSize=0))

    def stem(self, language: str, word: str) -> str:
        stemmed: str = self.of(language).stemWord(word)
        if not stemmed:
            return word
        return stemmed


_stemmers = _Stemmers()


def _base_letters() -> dict[int, str]:
    letters = {ord("ё"): "е", ord("ı"): "i", ord("ł"): "l", ord("ø"): "o", ord("đ"): "d"}
    latin_and_greek = [*range(0xC0, 0x250), *range(0x386, 0x3CF), *range(0x1E00, 0x1F00)]
    for code in latin_and_greek:
        letters.setdefault(code, unicodedata.normalize("NFD", chr(code))[0])
    return letters


_BASE_LETTERS = _base_letters()
# Translating looks up every character, and most texts have few of these.
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f]+")


def without_accents(text: str) -> str:
    """With every character still in its place."""
    if text.isascii():
        return text
    return _BEYOND_ASCII.sub(lambda run: run[0].translate(_BASE_LETTERS), text)
