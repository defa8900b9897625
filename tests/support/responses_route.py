"""The OpenAI Responses API, for `ScriptedApi(routes=RESPONSES_ROUTES)`.

A call named `namespace.tool` goes into that namespace, and one whose arguments are a string is a custom tool call.
"""

import json
import uuid

from support.scripted_api import Response, input_tokens, json_response, sse_response


def _responses(api, request):
    reply = api.reply(request)
    if isinstance(reply, Response):
        return reply
    used, made = input_tokens(reply, request), 1 + len(reply.text) // 4
    response = {
        "id": _id("resp"),
        "object": "response",
        "created_at": 0,
        "model": request.body.get("model"),
        "status": "completed",
        "output": list(_items(reply)),
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": used,
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens": made,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": used + made,
        },
    }
    return sse_response(_events(response)) if request.body.get("stream") else json_response(response)


def _items(reply):
    if reply.thinking:
        summary = [{"type": "summary_text", "text": reply.thinking}]
        yield {"type": "reasoning", "id": _id("rs"), "summary": summary, "encrypted_content": _id("sealed")}
    if reply.text:
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        yield {"type": "message", "id": _id("msg"), "role": "assistant", "status": "completed", "content": content}
    for call in reply.calls:
        namespace, _, name = call.name.rpartition(".")
        item = {"call_id": call.id, "name": name, "status": "completed"}
        if namespace:
            item["namespace"] = namespace
        if isinstance(call.arguments, str):
            yield {**item, "type": "custom_tool_call", "id": _id("ctc"), "input": call.arguments}
        else:
            yield {**item, "type": "function_call", "id": _id("fc"), "arguments": json.dumps(call.arguments)}


def _events(response):
    yield {"type": "response.created", "response": {**response, "status": "in_progress", "output": []}}
    for index, item in enumerate(response["output"]):
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": "response.completed", "response": response}


def _id(prefix):
    return f"{prefix}_{uuid.uuid4().hex}"


RESPONSES_ROUTES = {r"/responses$": _responses}
