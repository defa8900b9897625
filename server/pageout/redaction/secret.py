"""A secret that was found in a text."""

from typing import NamedTuple

PASSWORD = "password"
CUSTOM = "custom"
GUESSABLE_KINDS = (PASSWORD, CUSTOM)
"""A person may have chosen these, so trying likely values could find them."""


class Secret(NamedTuple):
    """Where a secret stands in a text, and what kind it is."""

    start: int
    end: int
    kind: str
    label: str = ""
    """The text that marked it as a secret, where its own shape does not."""
    quote: str = ""
    """What has to stand on both sides of its placeholder, where the secret is a JSON number."""
