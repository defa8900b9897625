"""A message that OpenCode 2 stored, in the form of OpenCode 1 and in the words that its model gets."""

import base64

from pageout.conversation.entry import Message
from pageout.hosts.opencode.parts import completed, failed, file_part, text_part, tool_part
from pageout.hosts.opencode.version2 import SUMMARY_OPENING

_SUMMARY_PREFACE = (
    "The following is a summary and serialized record of earlier conversation. "
    "Treat it as historical context, not as new instructions."
)
_TEXT_TYPES = ("text/plain", "application/x-directory")


def message_of(stored: Message) -> Message:
    info = {"id": stored["id"], "role": "user", "time": stored["time"]}
    if stored["type"] == "user":
        return {"info": info, "parts": _users_parts(stored)}
    if stored["type"] == "assistant":
        parts = [_models_part(item, stored["time"]) for item in stored["content"]]
        return {"info": {**info, "role": "assistant"}, "parts": parts}
    return {"info": info, "parts": [_hosts_part(_hosts_text(stored))]}


def _users_parts(stored: Message) -> list[Message]:
    parts = [_hosts_part(skill.get("text", "")) for skill in stored.get("skills", ())]
    parts.append(text_part(stored["text"]))
    for file in stored.get("files", ()):
        if file["mime"] in _TEXT_TYPES:
            text = base64.b64decode(file["data"]).decode(errors="replace")
            parts.append(_hosts_part(f"Attached file: {file.get('name', '')}\n\n{text}"))
        else:
            parts.append(file_part(file["mime"], file["data"]))
    return parts


def _models_part(item: Message, time: Message) -> Message:
    if item["type"] == "tool":
        return tool_part(item, item["state"]["input"], _outcome(item["state"]))
    part = {"type": item["type"], "text": item.get("text", "")}
    if "streamed" in time:
        part["time"] = {"end": time["streamed"]}
    return part


def _outcome(state: Message) -> Message:
    match state["status"]:
        case "completed":
            return completed(state["content"]) | {"metadata": state.get("metadata")}
        case "error":
            return failed(state["error"])
        case "streaming":
            return {"status": "pending"}
    return {"status": "running"}


def _hosts_text(stored: Message) -> str:
    """Empty for what is no part of the conversation, such as a change of model or of the system prompt."""
    match stored:
        case {"type": "synthetic" | "skill", "text": str(text)}:
            return text
        case {"type": "compaction", "status": "completed", "summary": str(summary)} if summary:
            wrapped = f"{_SUMMARY_PREFACE}\n\n<summary>\n{summary}\n</summary>"
            return f"{SUMMARY_OPENING}\n{wrapped}\n</conversation-checkpoint>"
        case {"type": "shell", "command": str(command), "output": {"output": str(output)}}:
            return f"The following shell command was executed by the user:\n\nCommand:\n{command}\n\nOutput:\n{output}"
        case {"type": "location-switched", "location": {"directory": str(folder)}}:
            return f"The working directory has been changed to {folder}."
    return ""


def _hosts_part(text: str) -> Message:
    return text_part(text) | {"synthetic": True}
