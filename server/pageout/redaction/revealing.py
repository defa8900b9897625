"""Put back into archived text the secrets that the live messages still hold."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

from pageout.redaction.lazy_pattern import lazy_pattern
from pageout.redaction.replacing import redact, replace_secrets
from pageout.redaction.scanning import PLACEHOLDER, secrets_in
from pageout.redaction.secret import GUESSABLE_KINDS

_GUESSABLE = tuple(f"[redacted {kind} " for kind in GUESSABLE_KINDS)
# A shorter secret could be any word, so it is not replaced wherever it stands.
_SHORTEST_UNMISTAKABLE_CHARS = 14
_CHARS_BEFORE = 200
_CHARS_AFTER = 24
_ANCHOR_CHARS = 8
_SPACING = lazy_pattern(r"\s+|\\+[nrt]?")


class Source(IntEnum):
    """Where a placeholder's secret was seen. Of two places that fit a quotation equally well, the later counts."""

    LIVE = 1
    DROPPED = 2
    CHECKPOINT = 3


class Sighting(NamedTuple):
    """One place where a placeholder's secret stands, with the redacted text around it."""

    secret: str
    """The placeholder itself, where the secret is not known."""
    before: str
    """Backwards, so that likeness is a common prefix on both sides."""
    after: str
    source: Source


def _no_texts(_: str) -> Iterable[str]:
    return ()


class Revealer:
    """Many passwords share a tag, so one goes back only into a quotation of the place where it was seen.

    `dropped` gives the archived texts that hold a placeholder and are no longer live. `checkpoint` is the live one.
    """

    def __init__(
        self, live_texts: Iterable[str], dropped: Callable[[str], Iterable[str]] = _no_texts, checkpoint: str = ""
    ) -> None:
        self._live_texts = live_texts
        self._dropped = dropped
        self._checkpoint = checkpoint
        self._all_sightings: dict[str, set[Sighting]] = {}
        self._revealed: dict[str, str] = {}
        """What `conceal` has to replace, and by what."""

    def __call__(self, text: str) -> str:
        if "[redacted " not in text:
            return text
        return PLACEHOLDER.sub(self._secret_for, text)

    def conceal(self, text: str) -> str:
        """Put the placeholders back. `redact` is not enough: an excerpt may have lost the label that marks a secret."""
        for revealed in sorted(self._revealed, key=len, reverse=True):
            text = text.replace(revealed, self._revealed[revealed])
        return text

    def _secret_for(self, match: re.Match[str]) -> str:
        placeholder = match[0]
        if placeholder.startswith(_GUESSABLE):
            secret = self._password_for(match)
        else:
            known = {sighting.secret for sighting in self._live_sightings[placeholder]} - {placeholder}
            secret = _only(known, placeholder)
        anchor = ""
        if len(secret) < _SHORTEST_UNMISTAKABLE_CHARS:
            anchor = match.string[max(match.start() - _ANCHOR_CHARS, 0) : match.start()]
        if anchor or len(secret) >= _SHORTEST_UNMISTAKABLE_CHARS:
            self._revealed[anchor + secret] = anchor + placeholder
        return secret

    def _password_for(self, match: re.Match[str]) -> str:
        placeholder = match[0]
        quotation = _sighting(match.string, *match.span(), placeholder, Source.LIVE)
        by_likeness: dict[tuple[int, Source], set[str]] = defaultdict(set)
        for sighting in self._sightings(placeholder):
            likeness = _shared_opening(quotation.before, sighting.before)
            likeness += _shared_opening(quotation.after, sighting.after)
            by_likeness[likeness, sighting.source].add(sighting.secret)
        if not by_likeness:
            return placeholder
        secret = _only(by_likeness[max(by_likeness)], placeholder)
        if not _would_be_redacted(secret, match):
            return placeholder
        return secret

    def _sightings(self, placeholder: str) -> set[Sighting]:
        if placeholder not in self._all_sightings:
            sightings = set(self._live_sightings[placeholder])
            if any(sighting.secret != placeholder for sighting in sightings):
                for text in self._dropped(placeholder):
                    sightings.update(_sightings_in(text, Source.DROPPED)[placeholder])
            self._all_sightings[placeholder] = sightings
        return self._all_sightings[placeholder]

    @cached_property
    def _live_sightings(self) -> dict[str, set[Sighting]]:
        sightings = _sightings_in(self._checkpoint, Source.CHECKPOINT)
        for text in self._live_texts:
            for placeholder, found in _sightings_in(text, Source.LIVE).items():
                sightings[placeholder] |= found
        return sightings


def _shared_opening(one: str, other: str) -> int:
    shortest = min(len(one), len(other))
    return next((index for index in range(shortest) if one[index] != other[index]), shortest)


def _only(secrets: set[str], placeholder: str) -> str:
    """Where two secrets are possible, the placeholder is safer than the wrong one."""
    if len(secrets) == 1:
        return next(iter(secrets))
    return placeholder


def _would_be_redacted(secret: str, match: re.Match[str]) -> bool:
    """A password without its label would go into the hash of the checkpoint, where it could be guessed."""
    before = match.string[max(match.start() - _CHARS_BEFORE, 0) : match.start()]
    after = match.string[match.end() : match.end() + _CHARS_BEFORE]
    start, end = len(before), len(before) + len(secret)
    return any(found.start <= start and end <= found.end for found in secrets_in(before + secret + after))


def _sightings_in(text: str, source: Source) -> dict[str, set[Sighting]]:
    sightings: dict[str, set[Sighting]] = defaultdict(set)
    redacted = redact(text)
    if "[redacted " not in redacted:
        return sightings
    secrets = secrets_in(text)
    secrets_by_start = {}
    position = 0
    pieces = replace_secrets(text, secrets)
    for secret in secrets:
        position += len(next(pieces))
        secrets_by_start[position + len(secret.quote)] = text[secret.start : secret.end]
        position += len(next(pieces))
    for match in PLACEHOLDER.finditer(redacted):
        seen = secrets_by_start.get(match.start(), match[0])
        sightings[match[0]].add(_sighting(redacted, *match.span(), seen, source))
    return sightings


def _sighting(text: str, start: int, end: int, secret: str, source: Source) -> Sighting:
    """Spacing and escapes are left out, since a quotation may change them."""
    before = _SPACING.sub("", text[max(start - 2 * _CHARS_BEFORE, 0) : start])
    after = _SPACING.sub("", text[end : end + _CHARS_BEFORE])
    return Sighting(secret, before[::-1][:_CHARS_BEFORE], after[:_CHARS_AFTER], source)
