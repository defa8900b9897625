"""A skill is a tool's result in OpenCode, but it holds instructions, which are no use in part."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pageout.conversation.entry import Message
from pageout.hosts.opencode.parts import text_part

_OPENING = "<skill_content name="
_STILL_APPLIES = "This skill was loaded earlier, and still applies:"
_GIVEN_ELSEWHERE = "This skill is given whole elsewhere in the conversation."
_MOST_CHARS = 100_000
"""Of all skills together. The oldest go first, and can be loaded again."""


class Skill(NamedTuple):
    text: str
    call_ids: list[str]
    """Of each time that the agent loaded it."""


def loaded_in(history: Iterable[Message]) -> list[Skill]:
    """The newest copy of each skill, oldest first."""
    newest: dict[str, Skill] = {}
    for message in history:
        for part in message["parts"]:
            skill = _skill_in(part, message["info"]["role"])
            if skill:
                name = skill.text.partition("\n")[0]
                earlier = newest.pop(name, Skill("", []))
                newest[name] = Skill(skill.text, earlier.call_ids + skill.call_ids)
    skills = list(newest.values())
    while sum(len(skill.text) for skill in skills) > _MOST_CHARS:
        del skills[0]
    return skills


def keep_whole(view: list[Message], replaced: Sequence[Message]) -> None:
    """Put each skill that the view has cut or dropped back into it."""
    for skill in loaded_in(replaced):
        if not _restore_in_place(view, skill):
            view[0]["parts"] += [text_part(_STILL_APPLIES), text_part(skill.text)]


def _restore_in_place(view: list[Message], skill: Skill) -> bool:
    """Give the skill's newest call in the view its whole result, and the others none. Whether the view now has it."""
    is_there = any(skill.text in part.get("text", "") for message in view for part in message["parts"])
    for message in reversed(view):
        for index, part in reversed(list(enumerate(message["parts"]))):
            if part.get("tool") == "skill" and part["callID"] in skill.call_ids:
                output = _GIVEN_ELSEWHERE if is_there else skill.text
                message["parts"][index] = {**part, "state": {**part["state"], "output": output}}
                is_there = True
    return is_there


def _skill_in(part: Message, role: str) -> Skill | None:
    match part:
        case {"tool": "skill", "state": {"status": "completed", "output": str(text)}}:
            return Skill(text, [part["callID"]])
        case {"type": "skill", "text": str(text), "call_ids": list(call_ids)}:
            return Skill(text, call_ids)
        case {"type": "text", "text": str(text)} if role == "user" and text.startswith(_OPENING):
            return Skill(text, [])
    return None
