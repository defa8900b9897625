"""Tell the user's words from what hosts and harnesses put in the user role."""

import re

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
    kept, typed, position = [], False, 0
    balanced: dict[str, bool] = {}
    while element := _HOST_ELEMENT.search(text, position):
        closing = f"</{element[1]}>"
        # With more closing tags than opening ones, text inside is trying to end the element and pass as the user's.
        if element[1] not in balanced:
            balanced[element[1]] = text.count(closing) <= text.count(closing.replace("/", "")[:-1])
        end = (text.find if balanced[element[1]] else text.rfind)(closing, element.end())
        before = text[position : element.start()]
        typed |= bool(before.strip())
        if end < 0:
            if typed:
                break
            return ""
        position = end + len(closing)
        kept += [before, text[element.start() : position] if _STANDING.match(element[0]) else ""]
    rest = text[position:].replace("<command-args></command-args>", "")
    return "".join([*kept, rest]).strip() if typed or rest.strip() else ""


def is_standing_instruction(text: str) -> bool:
    """Whether host-written text is meant to apply for the rest of the session."""
    return bool(_STANDING.match(text))


def may_be_typed(text: str) -> bool:
    """Harnesses start tool output with this word, but so might a person."""
    return text.lstrip().startswith("Observation:")


def is_host_summary(text: str) -> bool:
    """Whether a host put this in place of the history before it."""
    return bool(_HOST_SUMMARY.match(text))
