"""The arguments of `compact`, and when and how far they ask it to cut."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

from pageout import limits
from pageout.conversation import tokens
from pageout.conversation.entry import Entry
from pageout.conversation.refs import parse_ref
from pageout.errors import BadInput
from pageout.heuristics.actions import own_tool

# A checkpoint's own wording, a few lines of progress and the newest step.
_LEAST_USEFUL = 600
_NUMBERS = ("budget_tokens", "keep_steps")
_MODELS_OWN = {*_NUMBERS, "mode", "keep", "focus", "notes"}


@dataclass(frozen=True)
class Options:
    budget_tokens: int | None = None
    trigger_tokens: int | None = None
    reserve_tokens: int = 0
    keep_steps: int = 4
    mode: str = "auto"
    keep: Sequence[str] = ()
    focus: str = ""
    notes: str = ""
    least_freed: float = 0.0
    """A compaction that would free less than this share is not made."""

    @classmethod
    def of(cls, **given: Any) -> "Options":
        if unknown := given.keys() - _NAMES:
            raise BadInput(f"There is no argument {min(unknown)!r}. The arguments are {', '.join(_NAMES)}.")
        return cls(**{name: value for name, value in given.items() if value is not None})

    def __post_init__(self) -> None:
        for name, least in (("budget_tokens", 1), ("trigger_tokens", 0), ("reserve_tokens", 0), ("keep_steps", 0)):
            value = getattr(self, name)
            if value is not None and (type(value) is not int or value < least):
                raise BadInput(f"{name} must be a whole number, {least} or more, not {value!r:.40}.")
        if self.mode not in ("auto", "prune"):
            raise BadInput(f"mode must be auto or prune, not {self.mode!r:.40}.")
        if not all(isinstance(text, str) and len(text) <= limits.NOTE_CHARS for text in (self.focus, self.notes)):
            raise BadInput(f"focus and notes must be text of at most {limits.NOTE_CHARS:,} characters.")
        if not isinstance(self.keep, list | tuple):
            raise BadInput('keep must be a list of refs, such as ["po:12"].')
        if sum(ref.last - ref.first + 1 for ref in map(parse_ref, map(str, self.keep))) > limits.KEPT_ENTRIES:
            raise BadInput(f"keep may name at most {limits.KEPT_ENTRIES:,} entries.")
        if self.trigger_tokens and self.budget_tokens and self.trigger_tokens < self.budget_tokens:
            raise BadInput(
                f"trigger_tokens ({self.trigger_tokens:,}) is below budget_tokens ({self.budget_tokens:,}). "
                "Raise the trigger, or pass 0 to compact now."
            )

    def kept_numbers(self, session: str) -> list[int]:
        refs = [parse_ref(ref) for ref in self.keep]
        if foreign := [ref for ref in refs if ref.session not in (None, session)]:
            raise BadInput(f"keep names {foreign[0]}, of another session. Read that with transcript_search instead.")
        return [number for ref in refs for number in range(ref.first, ref.last + 1)]

    def with_own_call(self, entries: Sequence[Entry], session: str) -> "Options":
        """A history that ends with the agent's answered call to `compact` is compacted now, as that call asks."""
        if (arguments := _own_call(entries)) is None:
            return self
        allowed = self.budget_tokens or (self.trigger_tokens or 0) // 2 or None
        now = replace(self, trigger_tokens=0, budget_tokens=allowed, least_freed=0.0)
        for name in arguments.keys() & _MODELS_OWN:
            value: Any = arguments[name]
            value = int(value) if name in _NUMBERS and str(value).isdecimal() and len(str(value)) < 12 else value
            # A model's mistake must not stop its loop.
            with suppress(BadInput):
                asked = now if value is None else replace(now, **{name: value})
                asked.kept_numbers(session)
                now = asked
        if now.budget_tokens is None or now.budget_tokens == allowed:
            return now
        # It may ask for less than its loop allows, but not for more, nor for too little to hold a checkpoint.
        budget = max(now.budget_tokens, self.reserve_tokens + _untouched(entries) + _LEAST_USEFUL)
        return replace(now, budget_tokens=min(budget, allowed or budget))


_NAMES = dict.fromkeys(field.name for field in fields(Options)).keys()


def _own_call(entries: Sequence[Entry]) -> dict[str, Any] | None:
    answered: set[str] = set()
    calls_seen = False
    for entry in reversed(entries):
        if entry.kind == "user" or (calls_seen and not entry.by_model) or (entry.by_model and not answered):
            break
        calls_seen |= entry.by_model
        if entry.kind == "result" and not entry.failed and not entry.text.startswith("Error"):
            answered.add(entry.call_id)
        elif entry.kind == "call" and entry.call_id in answered and own_tool(entry.tool) == "compact":
            return entry.arguments if isinstance(entry.arguments, dict) else {}
    return None


class Defaults(NamedTuple):
    trigger: int
    budget: int


def is_due(options: Options, tally: tokens.Tally, defaults: Defaults) -> bool:
    if options.trigger_tokens == 0 or (options.mode == "prune" and options.trigger_tokens is None):
        return True
    return tally.exceeds((options.trigger_tokens or options.budget_tokens or defaults.trigger) - options.reserve_tokens)


def hard_budget(options: Options, defaults: Defaults) -> int:
    """The most that the messages themselves may take."""
    half_trigger = options.trigger_tokens and max(options.trigger_tokens // 2, 1)
    return (options.budget_tokens or half_trigger or defaults.budget) - options.reserve_tokens


def aim(options: Options, entries: Sequence[Entry], tally: tokens.Tally, defaults: Defaults) -> int:
    """The budget, or half the present size when asked to compact now with no budget that forces a cut."""
    budget = hard_budget(options, defaults)
    if options.trigger_tokens != 0 or (options.budget_tokens and tally.exceeds(budget)):
        return budget
    request = next((tokens.cost(entry) for entry in reversed(entries) if entry.kind == "user"), 0)
    return min(budget, max(tally.size // 2, _untouched(entries) + request * 3 // 2 + _LEAST_USEFUL))


def _untouched(entries: Sequence[Entry]) -> int:
    return tokens.total(entry for entry in entries if entry.kind in ("system", "sealed"))
