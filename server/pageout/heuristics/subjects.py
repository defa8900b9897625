"""What a text is about, in any language: the starts of its words, and pairs of characters where words are unspaced."""

import re

from pageout.heuristics.stop_words import STOP_WORDS

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"[^\W\d_{_UNSPACED}]{{3,}}")
_ASCII_WORD = re.compile("[a-z]{3,}")
_PAIR = re.compile(rf"(?=([{_UNSPACED}]{{2}}))")
# Cutting words short joins most of their inflected forms.
_STEM_CHARS = 5


def subjects_of(text: str) -> set[str]:
    if text.isascii():
        return _stems(_ASCII_WORD.findall(text.lower()))
    return _stems(_WORD.findall(text.lower())).union(_PAIR.findall(text))


def _stems(words: list[str]) -> set[str]:
    return {word[:_STEM_CHARS].removesuffix("s") for word in words if word not in STOP_WORDS}
