"""Have the summariser narrate the span that is newly dropped, once, from the originals."""

from dataclasses import replace

from pageout import progress
from pageout.archive.draft import Draft
from pageout.archive.rewriting import redact_arguments
from pageout.compaction.options import Options
from pageout.conversation.entry import Entry
from pageout.conversation.steps import steps_of
from pageout.operations.summariser import NoNarrative, narrate
from pageout.redaction.placeholders import redact
from pageout.settings import Settings


def add_narrative(draft: Draft, live: list[Entry], options: Options, settings: Settings) -> str:
    """Gives a warning if there is none. No lock is held while the model is called."""
    span = _span_to_narrate(draft, live, options.keep_steps)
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


def _span_to_narrate(draft: Draft, live: list[Entry], keep_steps: int) -> list[Entry]:
    """The entries between the last narrative and the steps that stay."""
    narratives = draft.asides("narrative", newest=1)
    told_through = narratives[0].block["last"] if narratives else 0
    staying = []
    if keep_steps:
        for step in steps_of(live)[1:][-keep_steps:]:
            staying += [entry.number for entry in step if entry.number]
    end = min(staying, default=draft.head + 1)
    span = []
    for entry in draft.walk(after=told_through):
        if entry.number < end and entry.kind not in ("thinking", "system"):
            # It may have been archived before a pattern was known.
            span.append(replace(entry, text=redact(entry.text), arguments=redact_arguments(entry.arguments)))
    return span
