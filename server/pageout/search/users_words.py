"""The part of an archived entry that the user wrote."""

from pageout.archive.transcript import Transcript
from pageout.conversation.entry import Entry
from pageout.heuristics.answers import holds_users_words, is_refusal, reason_for_refusal
from pageout.heuristics.authorship import users_words


def is_users_reply(transcript: Transcript, entry: Entry) -> bool:
    """Whether a tool's result is the user's answer to a question, or their reason for refusing the call."""
    return entry.kind == "result" and holds_users_words(transcript.tool_of(entry.number), entry)


def users_part(transcript: Transcript, entry: Entry) -> str:
    """Of a turn or a reply of the user's, the text without the host's wording. An answer keeps its question."""
    if entry.kind == "user":
        return users_words(entry.text) or entry.text
    if is_refusal(entry, transcript.tool_of(entry.number)):
        return reason_for_refusal(entry)
    return entry.text
