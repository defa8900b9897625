"""`compact` when the store cannot be written. Below the trigger nothing is dropped, so the agent can go on."""

import warnings
from contextlib import suppress

from pageout.archive.views import Views
from pageout.compaction import target
from pageout.compaction.calibration import calibrate
from pageout.compaction.options import Options
from pageout.conversation import tokens
from pageout.conversation.entry import Entry
from pageout.errors import NewerFormat, StoreError
from pageout.operations.compact import Compaction
from pageout.operations.viewing import Viewed
from pageout.settings import Settings

_CALLER_OF_COMPACT = 3


def unchanged_despite(fault: StoreError, name: str, views: Views, options: Options, settings: Settings) -> Compaction:
    """The history as it is, with a warning. Raises `fault` if a compaction is due."""
    if isinstance(fault, NewerFormat):
        raise fault
    settings = settings.in_window(options.window)
    view = None
    if options.keep_view:
        with suppress(StoreError):
            view = next(views.matching(), None)
    viewed = Viewed(views, view, options)
    entries = viewed.history.entries
    tally = tokens.Tally(entries)
    if _is_due(target.with_own_call(options, entries, name, settings.sizes), entries, tally, settings):
        raise fault
    size = tally.size
    line = (
        f"Unchanged: below the trigger. The history has {size:,} tokens. "
        f"Warning: the newest messages are not archived yet. {fault} Session: {name}"
    )
    warnings.warn(line, RuntimeWarning, stacklevel=_CALLER_OF_COMPACT)
    return Compaction("unchanged", name, viewed.history.messages, size, size, line, None, *viewed.as_it_is())


def _is_due(options: Options, entries: list[Entry], tally: tokens.Tally, settings: Settings) -> bool:
    if target.is_switched_off(options, settings):
        return False
    if not options.reported_tokens:
        return target.is_due(options, tally, settings.sizes)
    calibration = calibrate(options, entries, tally.size, compacted_at=0)
    return target.is_due(calibration.own_options(options), tally, calibration.own_defaults(settings.sizes))
