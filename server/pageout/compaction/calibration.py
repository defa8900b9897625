"""Turn sizes in a model's own tokens into Pageout's, by the usage that the provider reported."""

from collections.abc import Sequence
from typing import NamedTuple

from pageout.compaction.options import Options
from pageout.compaction.sizes import Sizes, half_of
from pageout.conversation import tokens
from pageout.conversation.entry import Entry

# How far tokenizers differ from Pageout's. More than that is something sent that Pageout was not shown.
_LEAST_FACTOR = 0.75
_MOST_FACTOR = 1.6


class Calibration(NamedTuple):
    """The provider counts `factor` tokens for each of Pageout's, and `unseen` more."""

    factor: float = 1.0
    unseen: int = 0

    def own_size(self, size: int) -> int:
        # Usage can be inflated, as when a provider sums the rounds of its own tools. That must not leave no room.
        room = max(size - self.unseen, half_of(size))
        return max(int(room / self.factor), 1)

    def own_defaults(self, defaults: Sizes) -> Sizes:
        return Sizes(self.own_size(defaults.trigger), self.own_size(defaults.budget))

    def own_options(self, options: Options) -> Options:
        changes = {}
        if options.trigger_tokens:
            changes["trigger_tokens"] = self.own_size(options.trigger_tokens)
        if options.budget_tokens:
            changes["budget_tokens"] = self.own_size(options.budget_tokens)
        return options.model_copy(update=changes)


def calibrate(options: Options, entries: Sequence[Entry], size: int, compacted_at: int) -> Calibration:
    """Compare `reported_tokens` with all that came before the newest reply, among entries of this total size.

    Unless the model has replied since the entry `compacted_at`, the report is of another history and changes nothing.
    """
    start = _start_of_newest_reply(entries)
    if start is None or 0 < entries[start].number <= compacted_at:
        return Calibration()
    counted = max(size - tokens.total(entries[start:]) + options.reserve_tokens, 1)
    factor = min(max(options.reported_tokens / counted, _LEAST_FACTOR), _MOST_FACTOR)
    return Calibration(factor, max(options.reported_tokens - round(counted * factor), 0))


def _start_of_newest_reply(entries: Sequence[Entry]) -> int | None:
    start = None
    for index in reversed(range(len(entries))):
        if entries[index].by_model:
            start = index
        elif start is not None:
            break
    return start
