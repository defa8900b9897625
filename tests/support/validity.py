"""Why an API would reject a history. Written from the APIs' rules, and importing nothing from Pageout."""

from itertools import pairwise

_CITED = {"search_result_location": "search_result", "web_search_result_location": "web_search_result"}
_CHAT_PARTS = ("text", "image_url", "input_audio", "file", "refusal", "invented")


def anthropic_fault(messages):
    turns = []
    for message in messages:
        content = message["content"]
        content = [{"type": "text", "text": content}] if isinstance(content, str) else content
        if message["role"] not in ("user", "assistant", "system"):
            return f"the role {message['role']}"
        if not content and message.get("output_config"):
            continue
        if not content or any(block["type"] == "text" and not block["text"].strip() for block in content):
            return "a blank block"
        turns.append((message["role"], content))
    first = next((turn for turn in turns if turn[0] != "system"), None)
    if not first or (first[0] != "user" and first[1][0]["type"] != "compaction"):
        return "no user message at the start"
    for (before, _), (role, _), (after, _) in zip(turns, turns[1:], [*turns[2:], ("assistant", ())], strict=False):
        if role == "system" and (before == "assistant" or after == "user"):
            return f"a system message between {before} and {after}"
    waiting, used = [], set()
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
    return _server_tool_fault(turns) or _citation_fault(turns)


def _server_tool_fault(turns):
    started, running = set(), set()
    for role, content in turns:
        callers = {block.get("caller", {}).get("tool_id") for block in content}
        ending = {block.get("tool_use_id") for block in content}
        if role == "assistant" and running - callers - ending:
            return "a server tool's call without its result"
        for block in content:
            caller = block.get("caller", {}).get("tool_id")
            if caller and caller not in started:
                return "a call without the code that made it"
            if block["type"] in ("server_tool_use", "mcp_tool_use"):
                started.add(block["id"])
                running.add(block["id"])
            elif block["type"].endswith("_tool_result"):
                if block["tool_use_id"] not in running:
                    return "a server tool's result without its call"
                running.remove(block["tool_use_id"])
    return None


def _citation_fault(turns):
    seen = []
    for block in [block for _, content in turns for block in content]:
        inner = block["content"] if isinstance(block.get("content"), list) else []
        seen += [part["type"] for part in [block, *inner]]
        for citation in block.get("citations") or () if block["type"] == "text" else ():
            index = citation.get("document_index", citation.get("search_result_index", 0))
            source = _CITED.get(citation["type"], "document")
            if index >= seen.count(source):
                return f"a citation without its {source}"
    return None


def chat_fault(messages):
    waiting = set()
    for before, message in pairwise([{}, *messages]):
        if bool(before.get("function_call")) != (message["role"] == "function"):
            return "a function's call and result apart"
        if message["role"] == "tool":
            if message["tool_call_id"] not in waiting:
                return "a tool message that answers no call"
            waiting.remove(message["tool_call_id"])
            continue
        if waiting:
            return f"unanswered calls {waiting}"
        waiting = {call["id"] for call in message.get("tool_calls") or ()}
        if not waiting and not any(map(message.get, ("content", "function_call", "audio", "refusal"))):
            return "a blank message"
        parts = message["content"] if isinstance(message.get("content"), list) else ()
        if any(part["type"] not in _CHAT_PARTS for part in parts):
            return "a part of another format"
    return None


def responses_fault(items, originals=()):
    """`originals` says which item each piece of reasoning was made with."""
    waiting, used, started = {}, set(), set()
    for item in items:
        kind = item.get("type", "message" if "role" in item else "item_reference")
        parent = (item.get("caller") or {}).get("caller_id") or item.get("approval_request_id")
        if kind == "program_output":
            parent = item["call_id"]
        if parent and parent not in started:
            return f"a {kind} without what it belongs to"
        if kind in ("program", "mcp_approval_request"):
            started.add(item.get("call_id", item["id"]))
        elif kind == "item_reference":
            waiting[item["id"].removeprefix("fc_")] = {"type": "function_call", "async": True}
        elif kind.endswith("_call") and item.get("call_id"):
            if item["call_id"] in used:
                return "a call id used twice"
            waiting[item["call_id"]] = item
            used.add(item["call_id"])
        elif kind == "local_shell_call_output" or (kind.endswith("_output") and item.get("call_id") and not parent):
            call = waiting.pop(item.get("call_id", item.get("id")), {})
            if kind.removesuffix("_output").removesuffix("_call") != call.get("type", "").removesuffix("_call"):
                return "an output that answers no call of its type"
        elif kind.endswith("_call_output") and parent:
            if not waiting.pop(item["call_id"], None):
                return "an output that answers no call"
        elif kind == "message" and item["role"] == "user" and not all(c.get("async") for c in waiting.values()):
            return f"unanswered calls {list(waiting)}"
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
