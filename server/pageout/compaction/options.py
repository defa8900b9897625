"""The arguments of `compact`, checked."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from pageout import limits
from pageout.compaction.sizes import ContextWindow, Size, as_size, check_sizes, in_tokens, parse_count, parse_size
from pageout.conversation.refs import parse_ref
from pageout.errors import BadInput
from pageout.validation import validated

_Count = Annotated[int, Field(ge=0)]
_Seconds = Annotated[float, Field(ge=0)]
SIZES = ("trigger_tokens", "budget_tokens", "reserve_tokens")
"""The options that may be given as "400k" or "60%"."""


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True, extra="forbid")

    budget_tokens: Annotated[int, Field(ge=1)] | None = None
    trigger_tokens: _Count | None = None
    reserve_tokens: _Count = 0
    keep_steps: _Count = 4
    mode: Literal["auto", "prune"] = "auto"
    keep: Sequence[str] = ()
    focus: str = ""
    notes: str = ""
    least_freed: Annotated[float, Field(ge=0, le=1)] = 0.0
    """A compaction that would free less than this share is not made."""
    format: str | None = None
    """The history's format, where it does not show."""
    tool_output: Any = None
    """Which text in the user role is tool output: how it opens, or a function that tells."""
    keep_view: bool = True
    """Turn it off where the history is always replaced by the result. A full history is then compacted anew."""
    window_tokens: Annotated[int, Field(ge=1)] | None = None
    """The model's context window. Shares are taken of it, and the sizes of the settings come down to fit it."""
    trigger_share: Annotated[float, Field(gt=0, le=1)] | None = None
    """Another way to give the trigger as a share. `of` turns it into `trigger_tokens`."""
    reported_tokens: _Count = 0
    """The provider's count of the request that the history's newest reply answered."""
    idle_seconds: _Seconds | None = None
    """The time since the last request to the model."""
    cache_seconds: _Seconds | None = None
    """How long the provider keeps a prompt in its cache. By default, what the marks in the messages ask for."""

    @classmethod
    def of(cls, **given: Any) -> "Options":
        """None stands for an argument that was not given. Raises `BadInput`."""
        given = {name: value for name, value in given.items() if value is not None}
        window = _window_in(given)
        if window:
            given["window_tokens"] = window.size
        for name in SIZES:
            if isinstance(given.get(name), str):
                given[name] = _tokens_of(name, parse_size(given[name], name), window)
        options = validated(cls, given, "compact")
        if options.trigger_share is None:
            return options
        if options.trigger_tokens is not None:
            raise BadInput("Give trigger_tokens or trigger_share, not both.")
        trigger = _tokens_of("trigger_share", as_size(options.trigger_share), window)
        return options.changed(trigger_tokens=trigger, trigger_share=None)

    @property
    def window(self) -> ContextWindow | None:
        if self.window_tokens is None:
            return None
        return ContextWindow(self.window_tokens)

    def changed(self, **changes: Any) -> "Options":
        return self.of(**(dict(self) | changes))

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        # Not `max_length`, with which pydantic refuses a lone surrogate.
        if max(len(self.focus), len(self.notes)) > limits.NOTE_CHARS:
            raise BadInput(f"focus and notes must be text of at most {limits.NOTE_CHARS:,} characters.")
        if sum(ref.last - ref.first + 1 for ref in map(parse_ref, self.keep)) > limits.KEPT_ENTRIES:
            raise BadInput(f"keep may name at most {limits.KEPT_ENTRIES:,} entries.")
        check_sizes(self.trigger_tokens, self.budget_tokens)
        for name, size in (("trigger_tokens", self.trigger_tokens), ("budget_tokens", self.budget_tokens)):
            if size and self.window_tokens and size > self.window_tokens:
                raise BadInput(f"{name} ({size:,}) is above window_tokens ({self.window_tokens:,}). Lower it.")
        return self

    def kept_numbers(self, session: str) -> list[int]:
        numbers: list[int] = []
        for ref in map(parse_ref, self.keep):
            if ref.session not in (None, session):
                raise BadInput(f"keep names {ref}, of another session. Read that with transcript_search instead.")
            numbers += range(ref.first, ref.last + 1)
        return numbers


def _window_in(given: Mapping[str, Any]) -> ContextWindow | None:
    if "window_tokens" not in given:
        return None
    size = parse_count(given["window_tokens"])
    if not size:
        raise BadInput("window_tokens must be a whole number above 0, such as 200000 or 200k.")
    return ContextWindow(size)


def _tokens_of(name: str, size: Size, window: ContextWindow | None) -> int:
    count = in_tokens(size, window)
    if count is None:
        raise BadInput(f"{name} ({size}) needs window_tokens, the size of the model's context window.")
    return count
