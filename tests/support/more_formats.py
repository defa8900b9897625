"""Anthropic histories rewritten as Gemini, Bedrock and Vercel have them, and why each API would reject a history."""

import base64
import json
import subprocess
from functools import cache

import botocore.session
import pytest
from botocore.validate import ParamValidator
from google.genai import types

from support.real_hosts import MODULES, TIMEOUT

SIGNATURE = base64.b64encode(b"signed" * 900).decode()


def _blocks(message):
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _output(result):
    """A result's text and its images."""
    held = _blocks({"content": result["content"] or ""})
    return "".join(part.get("text", "") for part in held), [part["source"]["data"] for part in held if "source" in part]


def as_gemini(messages, ids=False, snake=False):
    names, contents = {}, []
    for message in messages:
        parts, is_signed = [], False
        for block in _blocks(message):
            if block["type"] == "tool_use":
                names[block["id"]] = block["name"]
                call = {"name": block["name"], "args": block["input"]} | ({"id": block["id"]} if ids else {})
                parts.append({"functionCall": call} | ({} if is_signed else {"thoughtSignature": SIGNATURE}))
                is_signed = True
            elif block["type"] == "tool_result":
                text, images = _output(block)
                result = {"name": names[block["tool_use_id"]], "response": {"stdout": text, "exit": 0}}
                result |= {"id": block["tool_use_id"]} if ids else {}
                result |= {"parts": [_inline(data) for data in images]} if images else {}
                parts.append({"functionResponse": result})
            elif block["type"] == "image":
                parts.append(_inline(block["source"]["data"]))
            elif block["type"] == "thinking":
                parts.append({"text": block["thinking"], "thought": True})
            else:
                parts.append({"text": block["text"]})
        content = {"role": "model" if message["role"] == "assistant" else "user", "parts": parts}
        contents.append(types.Content.model_validate(content).model_dump(exclude_none=True) if snake else content)
    return contents


def _inline(data):
    return {"inlineData": {"mimeType": "image/png", "data": data}}


def as_bedrock(messages):
    def image(data):
        return {"image": {"format": "png", "source": {"bytes": base64.b64decode(data)}}}

    def convert(block):
        if block["type"] == "tool_use":
            return {"toolUse": {"toolUseId": block["id"], "name": block["name"], "input": block["input"]}}
        if block["type"] == "tool_result":
            text, images = _output(block)
            return {"toolResult": {"toolUseId": block["tool_use_id"], "content": [{"text": text}, *map(image, images)]}}
        if block["type"] == "thinking":
            return {"reasoningContent": {"reasoningText": {"text": block["thinking"], "signature": "s"}}}
        return image(block["source"]["data"]) if block["type"] == "image" else {"text": block["text"]}

    return [{"role": message["role"], "content": list(map(convert, _blocks(message)))} for message in messages]


def as_vercel(messages):
    names, converted = {}, []
    for message in messages:
        parts, results = [], []
        for block in _blocks(message):
            if block["type"] == "tool_use":
                names[block["id"]] = named = {"toolCallId": block["id"], "toolName": block["name"]}
                parts.append({"type": "tool-call", **named, "input": block["input"]})
            elif block["type"] == "tool_result":
                text, images = _output(block)
                output = {"type": "json", "value": {"stdout": text}}
                if images:
                    held = [{"type": "image-data", "mediaType": "image/png", "data": data} for data in images]
                    output = {"type": "content", "value": held}
                results.append({"type": "tool-result", **names[block["tool_use_id"]], "output": output})
            elif block["type"] == "thinking":
                parts.append({"type": "reasoning", "text": block["thinking"]})
            elif block["type"] == "image":
                parts.append({"type": "image", "image": block["source"]["data"]})
            else:
                parts.append(block)
        converted += [{"role": "tool", "content": results}] if results else []
        converted += [{"role": message["role"], "content": parts}] if parts else []
    return converted


def check_gemini(contents):
    waiting, role = [], "model"
    for content in map(types.Content.model_validate, contents):
        assert content.parts and content.role in ("user", "model")
        results = [part.function_response for part in content.parts if part.function_response]
        assert [(result.name, result.id) for result in results] == waiting
        calls = [part for part in content.parts if part.function_call]
        assert not calls or (role == "user" and calls[0].thought_signature)
        waiting, role = [(part.function_call.name, part.function_call.id) for part in calls], content.role


@cache
def _converse_request():
    return botocore.session.Session().get_service_model("bedrock-runtime").shape_for("ConverseRequest")


def check_bedrock(messages):
    report = ParamValidator().validate({"modelId": "m", "messages": messages}, _converse_request())
    assert not report.has_errors(), report.generate_report()
    waiting, used = [], []
    for index, message in enumerate(messages):
        blocks = message["content"]
        assert message["role"] == ("user", "assistant")[index % 2]
        assert blocks and all(len(block) == 1 and block.get("text", "x").strip() for block in blocks)
        assert sorted(block["toolResult"]["toolUseId"] for block in blocks if "toolResult" in block) == sorted(waiting)
        waiting = [block["toolUse"]["toolUseId"] for block in blocks if "toolUse" in block]
        used += waiting
    assert len(used) == len(set(used))


def check_vercel(messages):
    waiting = set()
    for message in messages:
        assert message["content"] and (message["role"] == "tool" or not waiting)
        for part in _blocks(message):
            if part["type"] == "tool-call":
                waiting.add((part["toolCallId"], part["toolName"]))
            elif part["type"] == "tool-result":
                waiting.remove((part["toolCallId"], part["toolName"]))


def vercel_schema_accepts(histories):
    """What the package `ai` says of each history."""
    if not (MODULES / "ai").exists():
        pytest.skip("ai is missing: run `npm install --ignore-scripts --no-package-lock` in tests/hosts")
    script = """
        const schema = require("ai").modelMessageSchema;
        const histories = JSON.parse(require("fs").readFileSync(0, "utf8"));
        console.log(JSON.stringify(histories.map((all) => all.every((one) => schema.safeParse(one).success))));
    """
    given = json.dumps(histories).encode()
    return json.loads(subprocess.check_output(["node", "-e", script], input=given, cwd=MODULES.parent, timeout=TIMEOUT))
