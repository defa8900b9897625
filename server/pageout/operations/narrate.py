"""Have the summariser narrate the span that is newly dropped, once, from the originals."""

from pageout import progress
from pageout.archive.draft import Draft
from pageout.compaction.options import Options
from pageout.conversation.entry import Entry
from pageout.conversation.steps import steps_of
from pageout.operations.summariser import NoNarrative, narrate
from pageout.settings import Settings


def add_narrative(draft: Draft, live: list[Entry], options: Options, settings: Settings) -> str:
    """Gives a warning if there is none. No lock is held while the model is called."""
    told = max((entry.block["last"] for entry in draft.asides("narrative", newest=1)), default=0)
    staying = steps_of(live)[1:][-options.keep_steps :] if options.keep_steps else []
    end = min((entry.number for step in staying for entry in step if entry.number), default=draft.head + 1)
    span = [
        entry for entry in draft.walk(after=told) if entry.number < end and entry.kind not in ("thinking", "system")
    ]
    if not span:
        return ""
    progress.report("Waiting for the summariser")
    try:
        text = narrate(span, draft.transcript.packer.clean(options.focus), settings)
    except NoNarrative as error:
        return f"The summariser failed ({error}), so the checkpoint was built without a model. "
    block = {"first": span[0].number, "last": span[-1].number, "text": text}
    with draft.transcript.writing():
        draft.add_late(Entry("narrative", "assistant", text, block=block))
    return ""
