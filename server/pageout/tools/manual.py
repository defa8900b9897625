"""The model's only manual: the server's instructions, and each tool's description and arguments."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, SkipValidation
from pydantic.json_schema import SkipJsonSchema

_WHEN_AUTOMATIC = "call compact when a subtask ends, and transcript_search"
_WHEN_ON_REQUEST = "call transcript_search"
INSTRUCTIONS = f"""\
Pageout is your long-term memory: {_WHEN_AUTOMATIC} to get back anything dropped.
Nothing is lost when context is compacted. A ref such as po:12 names an archived original. Search before you re-read, \
re-run or ask again. Call checkpoint_write at milestones, and checkpoint_read to resume. If a reply tells you to pass \
a session name on, do so in every later call."""

LISTS_SESSIONS = " With no session known, it lists recent ones."
"""How checkpoint_read's description ends, unless its model is confined."""
_ON_REQUEST = {
    "compact": "Free context; everything dropped stays searchable. Automatic compaction is off, so call it only when "
    "the user asks. The user's words, rules, progress and newest steps stay.",
    "prune_preview": "Show what compact, with the same arguments, would keep, shrink and drop, and when it pays back. "
    "Changes nothing.",
}
"""The descriptions where the user has turned automatic compaction off."""


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid")

    session: str | None = None


class Compact(Arguments):
    """Free context; everything dropped stays searchable. Call it unprompted, with no arguments, when a subtask is \
finished, after large outputs that you no longer need, or when the context is long. The user's words, rules, \
progress and newest steps stay."""

    messages: SkipValidation[list[dict[str, Any]] | None] = Field(None, description="For code only: the history")
    budget_tokens: int | str | None = Field(None, description="Most tokens afterwards")
    trigger_tokens: int | str | None = Field(None, description="Change nothing below this")
    reserve_tokens: int | str | None = None
    keep_steps: int | None = Field(None, description="Newest steps kept whole (4)")
    mode: Literal["auto", "prune"] | None = Field(None, description="prune only turns old results into receipts")
    keep: list[str] | None = Field(None, description="Refs to keep whole")
    focus: str | None = Field(None, description="What matters next")
    notes: str | None = Field(None, description="Your summary of goal, rules, progress and next step")
    # These describe `messages`, which only code passes. They are accepted, but no model pays to read about them.
    format: SkipJsonSchema[str | None] = None
    tool_output: SkipJsonSchema[list[str] | str | None] = None
    window_tokens: SkipJsonSchema[int | str | None] = None
    idle_seconds: SkipJsonSchema[float | None] = None
    cache_seconds: SkipJsonSchema[float | None] = None


class PrunePreview(Compact):
    """Show what compact, with the same arguments, would keep, shrink and drop, and when it pays back. Changes \
nothing. Call it when unsure whether to compact, or to pick refs for keep."""


class CheckpointWrite(Arguments):
    """Save progress so that it survives compaction and restarts. Call it unprompted at each milestone, when the \
user states a lasting rule, and before you stop."""

    title: str = ""
    completed: list[str] = Field(description="Milestones since the last checkpoint")
    state: str = ""
    pending: list[str] = Field([], description="Open decisions")
    next_action: str
    files: list[str] = Field([], description="Full paths")
    rules: list[str] = Field([], description="Rules to pin, verbatim")
    retire_rules: list[str] = Field([], description="Rules you pinned that no longer apply")


class CheckpointRead(Arguments):
    """Read where the work stands, with its milestones. Call it when resuming earlier work or unsure what is done. \
With no session known, it lists recent ones."""

    id: str | None = Field(None, description="Such as cp-3")


class TranscriptSearch(Arguments):
    """Find anything said, read or run earlier, also what was compacted away. Call it before re-reading, re-running \
or asking again. Give query or ref."""

    query: str | None = Field(None, description="Words or exact text")
    ref: str | None = Field(None, description="po:12 or po:12-20: returns the original")
    scope: Literal["session", "project", "all"] | None = Field(None, description="project: earlier sessions too")
    role: Literal["user", "assistant", "tool", "system"] | None = None
    tool: str | None = Field(None, description="Only this tool's calls and results")
    limit: int = 10
    offset: int = Field(0, description="Next page")


TOOLS: dict[str, type[Arguments]] = {
    "compact": Compact,
    "prune_preview": PrunePreview,
    "checkpoint_write": CheckpointWrite,
    "checkpoint_read": CheckpointRead,
    "transcript_search": TranscriptSearch,
}


def schema_of(arguments: type[Arguments]) -> dict[str, Any]:
    """Pydantic's schema without titles, defaults and nulls, which every request would pay for."""
    full = arguments.model_json_schema()
    explained = () if arguments is PrunePreview else ("description",)
    properties = {}
    for name, field in full["properties"].items():
        shape = {**field, **field.get("anyOf", [{}])[0]}
        properties[name] = {key: shape[key] for key in ("type", "enum", *explained) if key in shape}
        if "items" in shape:
            properties[name]["items"] = {"type": shape["items"]["type"]}
    return {"type": "object", "properties": properties} | ({"required": full["required"]} if "required" in full else {})


def instructions(is_automatic: bool) -> str:
    if is_automatic:
        return INSTRUCTIONS
    return INSTRUCTIONS.replace(_WHEN_AUTOMATIC, _WHEN_ON_REQUEST)


def description_of(tool: str, is_automatic: bool) -> str:
    if not is_automatic and tool in _ON_REQUEST:
        return _ON_REQUEST[tool]
    return TOOLS[tool].__doc__ or ""
