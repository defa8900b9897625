"""What `install` tells the user about more than one host."""

from pageout.compaction.sizes import in_words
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
    trigger, budget = (in_words(settings.choice(name).value) for name in ("trigger_tokens", "budget_tokens"))
    return (
        f"Pageout compacts by itself when the messages reach {trigger}, "
        f"down to {budget}, unless less than a third would be freed. "
        "Change that with `pageout config trigger_tokens N` and `pageout config budget_tokens N`, "
        "or turn it off with `pageout config auto_compact false`."
    )


def pause_notes() -> list[str]:
    settings = load_settings()
    if not settings.auto_compact or not settings.compact_after_pause:
        return []
    return [
        "It compacts sooner after a pause in which the prompt cache has expired, since that lowers the bill. "
        "Turn that off with `pageout config compact_after_pause false`."
    ]
