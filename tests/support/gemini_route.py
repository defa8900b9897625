"""The Gemini API, for `ScriptedApi(routes=GEMINI_ROUTES)`."""

from support.scripted_api import Response, input_tokens, json_response, sse_response


def _generate(api, request):
    reply = api.reply(request)
    if isinstance(reply, Response):
        return reply
    parts = [{"text": reply.text}] if reply.text else []
    parts += [{"functionCall": {"name": call.name, "args": call.arguments}} for call in reply.calls]
    used = input_tokens(reply, request)
    response = {
        "candidates": [{"index": 0, "content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": used, "candidatesTokenCount": 1, "totalTokenCount": used + 1},
    }
    return sse_response([response]) if ":stream" in request.path else json_response(response)


def _count_tokens(api, request):
    return json_response({"totalTokens": len(request.text) // 4})


GEMINI_ROUTES = {r":(streamG|g)enerateContent$": _generate, r":countTokens$": _count_tokens}
