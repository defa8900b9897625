"""The one table of a checkpoint's sections: their order, their headings, and their shares of the room.

A share is the most that a claim may take, so that no part starves the ones after it.
"""

from enum import Enum


class Section(Enum):
    PINS = "Rules pinned by the user", 1.0
    MODEL_RULES = "Rules pinned by the model (the user's later words overrule them)", 0.2
    BRIEFINGS = "Standing instructions from the host (not the user's words)", 0.05
    NARRATIVE = "Narrative (written by a summariser model)", 0.1
    # The story: these three are one run in time order, and draw on the shares of `StoryShare`.
    EARLIER = "Earlier, oldest first", 1.0
    REQUEST = "Newest request", 1.0
    SINCE = "Since that request", 1.0
    TODOS = "To-do list", 0.08
    RUNNING = "Started, and not seen to end", 0.04
    FAILURES = "Failures not seen fixed", 0.04
    FILES_CHANGED = "Files changed", 0.07
    FILES_READ = "Files read", 0.035
    UNREAD = "Unread, and too large to stay", 1.0
    WRITTEN = "Text that the model wrote to files (excerpts)", 1.0
    NAMES = "Names in recent use", 0.03
    LEFT_OUT = "Left out", 0.08

    def __init__(self, heading: str, share: float) -> None:
        self.heading = heading
        self.share = share

    # An enum's own is written in Python, and a plan looks sections up thousands of times.
    __hash__ = object.__hash__


class StoryShare:
    """The claims within the story, in the order in which they are made."""

    USERS_RULES = 0.15
    """Made before the newest request, so that a long paste cannot push the rules out."""
    LEAD_UP = 0.3
    IMAGES = 0.45
    PLAN = 0.2
    USERS_TURNS = 0.3
    QUESTIONS = 0.08
    NOTES = 0.3
    NAMED_RESULTS = 0.08
    DEEDS = 0.1
    WHOLE = 0.5
    WHOLE_OF_A_SMALL_BUDGET = 2 / 3
    SMALL_BUDGET_TOKENS = 8_000
    # A checkpoint that is all text has no messages after it, so it holds the newest steps itself.
    UNREAD_IN_TEXT = 0.3
    NEWEST_STEPS_IN_TEXT = 0.15
    WHOLE_IN_TEXT = 0.7


def story_room(budget: int) -> int:
    """Half the budget, or two thirds of a small one."""
    small_budget = min(budget, StoryShare.SMALL_BUDGET_TOKENS)
    return int(max(budget * StoryShare.WHOLE, small_budget * StoryShare.WHOLE_OF_A_SMALL_BUDGET))
