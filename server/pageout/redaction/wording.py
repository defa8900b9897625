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
_WORD = lazy_pattern(r"[A-Z][a-z]{2,}|(?<![^_])[a-z]{3,}")
_NAME_OF_TYPE = lazy_pattern(r"\w*(?:Private|Public|Api|Secret)KeyT?")
_LEAST_SHARE_OF_WORDS = 0.75
_STRUCTURED = lazy_pattern(
    r"[A-Za-z]*[A-Z][a-z]{5}[A-Za-z]*\Z|[a-z]{2,}_|[\w$]+\.[A-Za-z]{2}|[A-Za-z]?[a-z]{2}\w*[(<]|.*(?:@0x|[a-z]{3}/[a-z]{3}|://)|\d{4}-"
    r"|\w+<[A-Z][a-z]*>"
)
# Commits and most checksums have other lengths.
_HEX_KEY = lazy_pattern(r"[0-9a-f]{32}")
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


def is_name_of_words(text: str) -> bool:
    """Whether it is a name such as Ed25519PrivateKey: mostly whole words, with an abbreviation or a number before."""
    if not text.isidentifier() or not text[-1].isalpha():
        return False
    if _NAME_OF_TYPE.fullmatch(text):
        return True
    words = [word for word in _WORD.findall(text) if reads_as_words(word)]
    letters = sum(map(str.isalpha, text))
    return len(words) > 1 and len("".join(words)) >= _LEAST_SHARE_OF_WORDS * letters


def is_surely_random(text: str) -> bool:
    """For a place where anything may stand. Ids with a prefix, paths, calls and short hashes do not count."""
    if len(text) < _SHORTEST_RANDOM_LETTERS or _STRUCTURED.match(text) or is_name_of_words(text):
        return False
    has_both_cases = not text.islower() and not text.isupper()
    return (has_both_cases or _HEX_KEY.fullmatch(text) is not None) and looks_random(text)


def looks_random(text: str) -> bool:
    """Whether a machine seems to have made it."""
    if not text.isascii() or " " in text or not _RUN.search(text):
        return False
    is_abbreviation = len(text) < _SHORTEST_RANDOM_LETTERS and text.replace("_", "").isalpha()
    if is_abbreviation and (text.islower() or text.isupper()):
        return False
    return not reads_as_words(text)
