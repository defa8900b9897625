"""What a block has to do with other blocks, beyond the pairing of a call with its result."""

from typing import NamedTuple


class Ties(NamedTuple):
    """A block's part in a run, and what it sets for the rest of the conversation.

    A run is work that spans blocks and can span turns: a tool that the provider runs, a program with the calls that
    it makes, or a request for approval. Its blocks refer to it by a name.
    """

    starts: str = ""
    """The run that this block starts."""
    within: str = ""
    """The run that made this call."""
    ends: str = ""
    """The run whose outcome this is."""
    is_replayed: bool = False
    """The provider resumes the run that this starts from the history, and so needs every block of it."""
    setting: str = ""
    """What it sets, such as loaded tools. That holds until a later block has the same `setting`."""
    expires: bool = False
    """The model sees it only until the next message in the user role."""


NO_TIES = Ties()
CUMULATIVE = "cumulative"
"""The `setting` of a change that builds on earlier ones, such as adding a tool. None replaces another."""
