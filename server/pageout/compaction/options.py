"""The arguments of `compact`, checked."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from pageout import limits
from pageout.compaction.sizes import check_sizes, trigger_in_window
from pageout.conversation.refs import parse_ref
from pageout.errors import BadInput
from pageout.validation import validated

_Count = Annotated[int, Field(ge=0)]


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
    trigger_share: Annotated[float, Field(gt=0, le=1)] | None = None
    """With `window_tokens`, another way to give the trigger. `of` turns the two into `trigger_tokens`."""
    reported_tokens: _Count = 0
    """The provider's count of the request that the history's newest reply answered."""

    @classmethod
    def of(cls, **given: Any) -> "Options":
        """None stands for an argument that was not given. Raises `BadInput`."""
        options = validated(cls, {name: value for name, value in given.items() if value is not None}, "compact")
        if options.window_tokens is None and options.trigger_share is None:
            return options
        trigger = trigger_in_window(options.window_tokens, options.trigger_share, options.trigger_tokens)
        return options.changed(trigger_tokens=trigger, window_tokens=None, trigger_share=None)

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
        return self

    def kept_numbers(self, session: str) -> list[int]:
        numbers: list[int] = []
        for ref in map(parse_ref, self.keep):
            if ref.session not in (None, session):
                raise BadInput(f"keep names {ref}, of another session. Read that with transcript_search instead.")
            numbers += range(ref.first, ref.last + 1)
        return numbers
