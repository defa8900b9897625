"""Recognise what was archived under other patterns of secrets, and so has another hash today."""

import json
from collections.abc import Iterable
from itertools import islice

from pageout.archive.fingerprints import fingerprint
from pageout.archive.records import LINK_CHARS, CheckpointRecord
from pageout.archive.rewriting import keep_media, rewrite
from pageout.archive.transcript import Transcript
from pageout.conversation.entry import Entry
from pageout.conversation.refs import RECEIPT_OPENING
from pageout.redaction.tracing import is_redaction_of

# A history holds one of the newest checkpoints, unless it was rewound far.
_MOST_CHECKPOINTS_READ = 20


def checkpoint_like(transcript: Transcript, entry: Entry) -> CheckpointRecord | None:
    """The stored checkpoint that differs from the entry only where it has placeholders."""
    for record in islice(transcript.stored.checkpoints(), _MOST_CHECKPOINTS_READ):
        stored = transcript.stored.checkpoint_text(record["number"])
        # A checkpoint may have parted a secret from the label that its tag depends on.
        if stored and is_redaction_of(stored.strip(), entry.text.strip(), checks_tags=False):
            return record
    return None


def entry_like(transcript: Transcript, entry: Entry, numbers: Iterable[int]) -> int:
    """The newest of these archived entries that was made from `entry`, or 0."""
    numbers = list(numbers)
    if entry.kind == "result" and entry.block:
        # Release 0.1.0 read some results differently, such as those whose `status` is failed.
        for number, stored in sorted(transcript.entries(numbers).items(), reverse=True):
            if stored.block == entry.block:
                return number
    holds_more_than_text = entry.kind == "other" or (entry.kind != "call" and entry.hidden_tokens)
    if holds_more_than_text:
        return 0
    candidates = [number for number in numbers if transcript.kind_of(number) == entry.kind]
    for number, stored in sorted(transcript.entries(candidates).items(), reverse=True):
        if _outline(stored) == _outline(entry) and is_redaction_of(_content(stored), _content(entry)):
            return number
    return 0


def is_excerpt_like(entry: Entry, hash_: str, kind: str) -> bool:
    """An excerpt's text is not stored, so it is known by its call: that of the result with this hash."""
    is_excerpt = entry.kind == kind == "result" and entry.text.startswith(RECEIPT_OPENING)
    return is_excerpt and fingerprint(entry)[:LINK_CHARS] == hash_[:LINK_CHARS]


def _outline(entry: Entry) -> tuple[object, ...]:
    return entry.call_id, entry.failed, bool(entry.hidden_tokens)


def _content(entry: Entry) -> str:
    """A call's values come with the names that they were redacted under."""
    if entry.kind != "call":
        return entry.text.strip()
    lines = [entry.tool]

    def take(value: str, name: str) -> str:
        lines.append(f'{name}: "{value}"')
        return value

    arguments = json.loads(json.dumps(entry.arguments, sort_keys=True, default=str))
    rewrite(arguments, take, keep_media, [], free=True)
    return "\n".join([*lines, repr(_other_values(arguments))])


def _other_values(value: object) -> list[object]:
    """What `rewrite` passes over."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [_other_values(item) for item in value]
    if value is None or isinstance(value, bool | float):
        return [value]
    return []
