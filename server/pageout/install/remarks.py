"""What `install` tells the user about more than one host."""

from pageout.install.launcher import TOOL_NAMES
from pageout.settings import load_settings

PRE_APPROVED = f"Pageout's five tools are pre-approved, and nothing else: {', '.join(TOOL_NAMES)}."
NO_HISTORY = (
    "This host's history cannot be reached, so no context is freed: the agent saves notes, "
    "and the `resume` prompt brings them back in a new chat."
)


def flag_note(host: str) -> str:
    return f"To have Pageout free the context itself, run `pageout install {host} --replace-history`."


def undo_flag_note(host: str) -> str:
    return f"To go back to the host's own compaction, run `pageout install {host}` without the flag."


def auto_compaction_note() -> str:
    """Say when Pageout compacts by itself, and how to change that."""
    settings = load_settings()
    if not settings.auto_compact:
        return "Automatic compaction is off. Turn it on with `pageout config auto_compact true`."
    return (
        f"Pageout compacts by itself when the messages reach {settings.trigger_tokens:,} tokens, "
        f"down to {settings.budget_tokens:,}, unless less than a third would be freed. "
        "Change that with `pageout config trigger_tokens N` and `pageout config budget_tokens N`, "
        "or turn it off with `pageout config auto_compact false`."
    )
