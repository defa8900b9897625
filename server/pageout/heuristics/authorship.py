"""Tell the user's words from what hosts and harnesses put in the user role."""

import re

from pageout.conversation.entry import Entry

_STANDING_TAGS = "skill|user_instructions|system_instruction|INSTRUCTIONS|pageout-checkpoint-{0,20}"
_HOST_TAGS = (
    f"{_STANDING_TAGS}|system-reminder|task-notification|command-message|command-name|local-command-[a-z]+"
    "|bash-input|bash-stdout|bash-stderr|user-prompt-submit-hook|session-start-hook|hook_context|ide_[a-z_]+"
    "|environment_context|turn_aborted|subagent_notification|user_shell_command|session_context|state_snapshot"
    "|teammate-message"
)
_HOST_ELEMENT = re.compile(rf"<({_HOST_TAGS})(?: [^<>\n]{{0,200}})?>")
_HOST_OPENING = re.compile(
    r"\s*(?:<returncode>|<tool_response>|<path>.{1,999}?</path>|</image>|<image(?: name=|>$)|OBSERVATION:"
    r"|Observation:|\[Request interrupted by user"
    r"|# AGENTS\.md instructions|This session is being continued from a previous|Caveat: The messages below"
    r"|Another language model started to solve|Stop hook feedback:|Base directory for this skill: "
    r"|Called the \w+ tool with the following input)"
)
_HOST_SUMMARY = re.compile(
    r"\s*(?:This session is being continued from|Another language model started|<state_snapshot>)"
)
_STANDING = re.compile(rf"\s*(?:<(?:{_STANDING_TAGS})>|# AGENTS\.md instructions|Base directory for this skill)")


def users_words(text: str) -> str:
    """What is left of a user-role text without the elements that a host wrapped around it.

    Standing instructions that came with the user's words stay with them, inside their own tags.
    """
    if _HOST_OPENING.match(text):
        return ""
    kept = []
    has_typed_text = False
    position = 0
    is_overclosed: dict[str, bool] = {}
    while True:
        opening = _HOST_ELEMENT.search(text, position)
        if opening is None:
            break
        before = text[position : opening.start()]
        if before.strip():
            has_typed_text = True
        end = _end_of_element(text, opening, is_overclosed)
        if end is None:
            # A tag that never closes is part of what the user typed, unless nothing was typed before it.
            if has_typed_text:
                break
            return ""
        kept.append(before)
        if _STANDING.match(opening[0]):
            kept.append(text[opening.start() : end])
        position = end

    rest = text[position:].replace("<command-args></command-args>", "")
    if not has_typed_text and not rest.strip():
        return ""
    kept.append(rest)
    return "".join(kept).strip()


def _end_of_element(text: str, opening: re.Match[str], is_overclosed: dict[str, bool]) -> int | None:
    """The offset after an element's closing tag, if it has one. `is_overclosed` saves counting a tag twice."""
    tag = opening[1]
    closing = f"</{tag}>"
    if tag not in is_overclosed:
        is_overclosed[tag] = text.count(closing) > text.count(f"<{tag}")
    start = text.find(closing, opening.end())
    if is_overclosed[tag]:
        # With more closing tags than opening ones, text inside is trying to end the element and pass as the user's.
        start = text.rfind(closing, opening.end())
    if start < 0:
        return None
    return start + len(closing)


def is_standing_instruction(text: str) -> bool:
    """Whether host-written text is meant to apply for the rest of the session."""
    return bool(_STANDING.match(text))


def may_be_typed(text: str) -> bool:
    """Whether a text opens as harnesses open tool output, but in a way that a person might too."""
    return text.lstrip().startswith("Observation:")


def is_host_summary(text: str) -> bool:
    """Whether a host put this in place of the history before it."""
    return bool(_HOST_SUMMARY.match(text))


def replaces_history(entry: Entry) -> bool:
    """Whether an entry is a host's or a provider's own compaction."""
    return entry.kind == "sealed" or (entry.kind == "context" and is_host_summary(entry.text))
