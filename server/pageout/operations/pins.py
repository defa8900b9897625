"""What the doors through which a user pins rules have in common."""

from collections.abc import Sequence

from pageout import limits
from pageout.archive.records import Pin
from pageout.errors import BadInput


def checked_rule(text: str) -> str:
    rule = text.strip()
    if not 0 < len(rule) <= limits.RULE_CHARS:
        raise BadInput(f"A rule is 1 to {limits.RULE_CHARS:,} characters long.")
    return rule


def pins_named(name: str, listed: Sequence[Pin]) -> list[Pin]:
    """Those with this text, or with this number in the list."""
    return [pin for number, pin in enumerate(listed, 1) if name.strip() in (pin.rule, str(number))]


def place_of(pin: Pin) -> str:
    """Where a pin applies, in words."""
    if pin.session:
        return f"session {pin.session}"
    if pin.project:
        return pin.project
    return "everywhere"
