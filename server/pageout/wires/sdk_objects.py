"""The SDKs' own objects, as the dictionaries that the SDKs would send."""

from typing import Any

from pageout.conversation.entry import Message
from pageout.errors import BadInput


def as_messages(history: Any) -> list[Message]:
    """Plain dictionaries from a list of messages, which may be or hold the SDKs' own objects."""
    if isinstance(history, dict):
        history = _history_of_request(history)
    if not isinstance(history, list | tuple):
        raise BadInput("`messages` must be a list of messages, or a body with `messages`, `input` or `contents`.")
    return [_as_message(index, message) for index, message in enumerate(history)]


def _history_of_request(body: Message) -> Any:
    if "messages" in body:
        return body["messages"]
    if "contents" in body:
        return body["contents"]
    if isinstance(body.get("input"), str):
        return [{"role": "user", "content": body["input"]}]
    return body.get("input")


def _as_message(index: int, given: Any) -> Message:
    if hasattr(given, "stop_reason"):
        # Of a whole Anthropic reply, the API takes back only two fields.
        given = {"role": given.role, "content": given.content}
    message = _as_json(given)
    if not isinstance(message, dict):
        raise BadInput(f"messages[{index}] must be an object with a `role`, not {type(message).__name__}.")
    for key in ("content", "tool_calls", "parts"):
        parts = message.get(key)
        has_objects = isinstance(parts, list) and not all(type(part) is dict for part in parts)
        if has_objects or type(parts) is tuple:
            message = {**message, key: list(map(_as_json, message[key]))}
    return message


def _as_json(value: Any) -> Any:
    """An SDK's object as a dictionary. Any other value stays as it is."""
    if hasattr(value, "to_json_dict"):
        # Google's SDK.
        return value.to_json_dict()
    if not hasattr(value, "to_dict"):
        return value
    # `parse` and `stream` add fields for the caller, such as `parsed_arguments`, that the API refuses.
    for_caller_only = getattr(value, "__api_exclude__", None)
    if for_caller_only:
        return value.model_dump(mode="json", by_alias=True, exclude_unset=True, exclude=for_caller_only)
    return value.to_dict(mode="json")
