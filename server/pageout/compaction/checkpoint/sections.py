"""The one table of a checkpoint's sections: their order, their headings, and their shares of the room.

A share is the most that a claim may take, so that no part starves the ones after it.
"""

from enum import Enum


class Section(Enum):
    PINS = "Rules pinned by the user", 1.0
    MODEL_RULES = "Rules pinned by the model", 0.2
    BRIEFINGS = "Standing instructions from the host (not the user's words)", 0.05
    DIALOGUE = "Earlier turns (the user's words verbatim; finished unless marked open)", 0.36
    ANSWERS = "Answers and refusals (tool output)", 0.05
    REQUEST = "Newest request", 1.0
    KEPT = "Kept on request", 1.0
    NARRATIVE = "Narrative (written by a summariser model)", 0.1
    SUMMARY = "Summary (the model's)", 0.15
    MILESTONES = "Completed milestones (the model's)", 0.12
    STATE = "Current state (the model's)", 0.08
    PENDING = "Pending decisions (the model's)", 0.06
    NEXT_ACTION = "Next action (the model's own note)", 0.05
    PLAN = "Plan (the model's)", 0.08
    TODOS = "To-do list", 0.08
    FINDINGS = "The model's findings and dead ends", 0.025
    REMARKS = "The model's latest remarks", 0.025
    FILES_CHANGED = "Files changed", 0.1
    FILES_READ = "Files read", 0.015
    COMMANDS = "Commands run and calls made (a selection, newest last)", 0.04
    FAILURES = "Failures not seen fixed", 0.04
    UNREAD = "Unread, and too large to stay", 1.0
    WRITTEN = "Text that the model wrote to files (excerpts)", 1.0
    NAMES = "Names in recent use", 0.1
    LEFT_OUT = "Left out for lack of room", 1.0

    def __init__(self, heading: str, share: float) -> None:
        self.heading = heading
        self.share = share


class Share:
    """Further claims on the sections above."""

    ALL = 1.0
    USERS_RULES = 0.15
    LEAD_UP_TO_REQUEST = 0.3
    MODEL_REPLIES = 0.07
    LONG_TURNS_WHOLE = 0.15
    OLD_PLAN = 0.025
    # A checkpoint that stands alone has no working set, so its lists are longer.
    COMMANDS_ALONE = 0.1
    FILES_READ_ALONE = 0.08
