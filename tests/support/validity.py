"""Why an API would reject a history. Written from the APIs' rules, and importing nothing from Pageout."""

from itertools import pairwise


def anthropic_fault(messages):
    turns = []
    for message in messages:
        content = message["content"]
        content = [{"type": "text", "text": content}] if isinstance(content, str) else content
        if message["role"] not in ("user", "assistant", "system"):
            return f"the role {message['role']}"
        if not content or any(block["type"] == "text" and not block["text"].strip() for block in content):
            return "a blank block"
        turns.append((message["role"], content))
    first = next((turn for turn in turns if turn[0] != "system"), None)
    if not first or (first[0] != "user" and first[1][0]["type"] != "compaction"):
        return "no user message at the start"
    waiting, used, server_calls = [], set(), set()
    for role, content in turns:
        answers = [block["tool_use_id"] for block in content if block["type"] == "tool_result"]
        if sorted(answers) != sorted(waiting) or (answers and role != "user"):
            return f"results {answers} for calls {waiting}"
        if any(block["type"] != "tool_result" for block in content[: len(answers)]):
            return "text before a result"
        waiting = [block["id"] for block in content if block["type"] == "tool_use"]
        if used & set(waiting):
            return "a call id used twice"
        used.update(waiting)
        server_calls.update(block["id"] for block in content if block["type"] == "server_tool_use")
        if any(b["type"] == "web_search_tool_result" and b["tool_use_id"] not in server_calls for b in content):
            return "a server tool's result without its call"
    return None


def chat_fault(messages):
    waiting = set()
    for message in messages:
        if message["role"] == "tool":
            if message["tool_call_id"] not in waiting:
                return "a tool message that answers no call"
            waiting.remove(message["tool_call_id"])
            continue
        if waiting:
            return f"unanswered calls {waiting}"
        waiting = {call["id"] for call in message.get("tool_calls") or ()}
        if not waiting and not message.get("content"):
            return "a blank message"
        parts = message["content"] if isinstance(message.get("content"), list) else ()
        if any(part["type"] not in ("text", "image_url", "refusal", "invented") for part in parts):
            return "a part of another format"
    return None


def responses_fault(items, originals=()):
    """`originals` says which item each piece of reasoning was made with."""
    waiting, used = set(), set()
    for item in items:
        kind = item.get("type", "message")
        if kind.endswith("_call") and "call_id" in item:
            if item["call_id"] in used:
                return "a call id used twice"
            waiting.add(item["call_id"])
            used.add(item["call_id"])
        elif kind.endswith("_output"):
            if item["call_id"] not in waiting:
                return "an output that answers no call"
            waiting.remove(item["call_id"])
        elif kind == "message" and item["role"] == "user" and waiting:
            return f"unanswered calls {waiting}"
        elif (
            kind == "message"
            and isinstance(item["content"], list)
            and any(p["type"] == "text" for p in item["content"])
        ):
            return "a part of another format"
    follower = {one["id"]: after for one, after in pairwise(originals) if one.get("type") == "reasoning"}
    for reasoning_id, after in follower.items():
        places = [index for index, item in enumerate(items) if item.get("id") == reasoning_id]
        kept = [index for index, item in enumerate(items) if _same_item(item, after)]
        if [index + 1 for index in places] != kept:
            return f"reasoning {reasoning_id} parted from its item"
    return None


def _same_item(item, original):
    key = "call_id" if "call_id" in original else "id"
    return item.get("type") == original.get("type") and item.get(key) == original[key]
