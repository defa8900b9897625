"""An agent on the Anthropic SDK: python examples/anthropic_loop.py "TASK". The five marked lines add Pageout.

`fit` checks before every call. It compacts past the trigger, or at once after the model has called `compact`.
"""

import sys

import anthropic
from workspace import READ_FILE, READ_FILE_SCHEMA, read_file

from pageout import Pageout  # Pageout

SYSTEM = "You are a careful engineer. Use your tools, then answer."

client = anthropic.Anthropic()
tools = [{**READ_FILE, "input_schema": READ_FILE_SCHEMA}]
pageout = Pageout(trigger_tokens=14_000, budget_tokens=7_000)  # Pageout
tools += pageout.tools("anthropic")  # Pageout


def run(call) -> str:
    if call.name == "read_file":
        return read_file(**call.input)
    return pageout.call(call.name, call.input)  # Pageout


messages = [{"role": "user", "content": sys.argv[1]}]
usage = None
while True:
    messages = pageout.fit(messages, system=SYSTEM, tools=tools, usage=usage)  # Pageout
    reply = client.messages.create(
        model="claude-sonnet-5-5", max_tokens=4_096, system=SYSTEM, tools=tools, messages=messages
    )
    usage = reply.usage
    calls = [block for block in reply.content if block.type == "tool_use"]
    if not calls:
        break
    results = [{"type": "tool_result", "tool_use_id": call.id, "content": run(call)} for call in calls]
    messages += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results}]

print("".join(block.text for block in reply.content if block.type == "text"))
