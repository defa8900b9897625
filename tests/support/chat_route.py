"""OpenAI Chat Completions, for `ScriptedApi`."""

import json

from support.scripted_api import Response, input_tokens, json_response, sse_response


def _completions(api, request):
    reply = api.reply(request)
    if isinstance(reply, Response):
        return reply
    message = {"role": "assistant", "content": reply.text}
    for index, call in enumerate(reply.calls):
        function = {"name": call.name, "arguments": json.dumps(call.arguments)}
        wrapped = {"index": index, "id": call.id, "type": "function", "function": function}
        message.setdefault("tool_calls", []).append(wrapped)
    tokens = input_tokens(reply, request)
    usage = {"prompt_tokens": tokens, "completion_tokens": 1, "total_tokens": tokens + 1}
    about = {"id": "scripted", "created": 0, "model": request.body.get("model"), "usage": usage}
    choice = {"index": 0, "finish_reason": "tool_calls" if reply.calls else "stop"}
    if request.body.get("stream"):
        return sse_response([{**about, "object": "chat.completion.chunk", "choices": [{**choice, "delta": message}]}])
    return json_response({**about, "object": "chat.completion", "choices": [{**choice, "message": message}]})


CHAT_ROUTES = {r"/chat/completions$": _completions}
