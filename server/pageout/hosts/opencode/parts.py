"""The parts of an OpenCode message."""

from collections.abc import Iterable

from pageout.conversation.entry import Message


def text_part(text: str) -> Message:
    return {"type": "text", "text": text}


def is_reminder(part: Message) -> bool:
    """Whether a part is one that OpenCode adds to the newest prompt at each request, such as that of plan mode."""
    return bool(part.get("synthetic")) and part.get("text", "").lstrip().startswith("<system-reminder>")


def file_part(media_type: str, data: str) -> Message:
    """An attachment, from its base64."""
    return {"type": "file", "mime": media_type, "url": f"data:{media_type};base64,{data}"}


def tool_part(call: Message, arguments: object, outcome: Message) -> Message:
    """The part for one of OpenCode 2's calls. `outcome` is `completed(...)`, `failed(...)` or a bare status."""
    return {"type": "tool", "callID": call["id"], "tool": call["name"], "state": {"input": arguments, **outcome}}


def completed(content: Iterable[Message]) -> Message:
    """The outcome of a call for which OpenCode 2 has these texts and files."""
    texts = []
    attachments = []
    for item in content:
        if item["type"] == "text":
            texts.append(item["text"])
        else:
            attachments.append({"type": "file", "mime": item["mime"], "url": item["uri"]})
    return {"status": "completed", "output": "\n".join(texts), "attachments": attachments}


def failed(error: Message) -> Message:
    return {"status": "error", "error": error["message"]}
