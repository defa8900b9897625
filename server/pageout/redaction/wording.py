"""Tell words and names from random characters."""

from itertools import pairwise

from pageout.redaction.lazy_pattern import lazy_pattern

# Each letter, then the letters that often follow it in English and in code.
_FOLLOWERS = (
    "abcdfgiklmnprstuvxy baceijlorsuy cacehiklortu dadeilorsub eabcdefgilmnpqrstvwxy faefilortu gaehilnorsu haeiortu "
    "iabcdefgklmnoprstvxz jeosu keisa ladefilopstuy mabeimopsuy nacdefgiklnostuvy oabcdefgiklmnoprstuvw "
    "paeiloprstuyh qu racdefgiklmnorstuwyv sacehiklopstuyw tacdefhiloprstuwy uabcdefgilmnprst vaeio waehinors "
    "xaceipt yipsto zea"
)
_COMMON_PAIRS = frozenset(group[0] + follower for group in _FOLLOWERS.split() for follower in group[1:])
_RUN = lazy_pattern(r"[A-Za-z0-9]+")
_SYMBOL = lazy_pattern(r"[^\w\s./:-]")
_JUDGED_CHARS = 96
# Names reach about 0.8. Random letters and digits reach about 0.2, and random letters of one case 0.4.
_LEAST_SHARE_OF_COMMON_PAIRS = 0.62
_LONGEST_ORDINARY_NUMBER = 10
_SHORTEST_RANDOM_LETTERS = 10


def reads_as_words(text: str) -> bool:
    """Whether most neighbouring characters are pairs that words have. Numbers, as in a name, count for nothing."""
    text = text[:_JUDGED_CHARS]
    common = 0
    pairs = len(_SYMBOL.findall(text))
    for run in _RUN.findall(text):
        if run.isdigit() and len(run) <= _LONGEST_ORDINARY_NUMBER:
            continue
        run = run.rstrip("0123456789") or run
        for first, second in pairwise(run):
            pairs += 1
            starts_word = first.islower() and second.isupper()
            common += not starts_word and (first + second).lower() in _COMMON_PAIRS
    return common >= _LEAST_SHARE_OF_COMMON_PAIRS * pairs


def looks_random(text: str) -> bool:
    """Whether a machine seems to have made it."""
    if not text.isascii() or " " in text or not _RUN.search(text):
        return False
    is_abbreviation = len(text) < _SHORTEST_RANDOM_LETTERS and text.replace("_", "").isalpha()
    if is_abbreviation and (text.islower() or text.isupper()):
        return False
    return not reads_as_words(text)
