"""Small builders for histories in the two OpenAI formats, and for media."""

import base64
import itertools
import json
import struct

from support.histories import filler

_ids = itertools.count(1)


def function_step(output=None, **both):
    """A Responses call that reads a file, and its output."""
    n = next(_ids)
    call = {"name": "read_file", "arguments": json.dumps({"path": f"/src/m{n}.py"})}
    return [
        {"type": "function_call", "call_id": f"call_{n}", **call, **both},
        {"type": "function_call_output", "call_id": f"call_{n}", "output": output or filler(f"m{n}", 30), **both},
    ]


def responses_work(steps, **both):
    return [item for _ in range(steps) for item in function_step(**both)]


def reasoning():
    return {"type": "reasoning", "id": f"rs_{next(_ids)}", "summary": [], "encrypted_content": "abcd" * 70}


def chat_step(calls=1, lines=30, **message):
    numbers = [next(_ids) for _ in range(calls)]
    made, results = [], []
    for n in numbers:
        function = {"name": "read_file", "arguments": json.dumps({"path": f"/src/m{n}.py"})}
        made.append({"id": f"call_{n}", "type": "function", "function": function})
        results.append({"role": "tool", "tool_call_id": f"call_{n}", "content": filler(f"m{n}", lines)})
    return [{"role": "assistant", "content": None, "tool_calls": made, **message}, *results]


def chat_work(steps, **options):
    return [message for _ in range(steps) for message in chat_step(**options)]


def encoded(data):
    return base64.b64encode(data + bytes(600)).decode()


def png(width, height):
    return encoded(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", width, height))
