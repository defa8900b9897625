"""An async agent on the OpenAI SDK: python examples/openai_loop.py "TASK". The five marked lines add Pageout.

`afit` checks before every call. It compacts past the trigger, or at once after the model has called `compact`.
"""

import asyncio
import json
import sys

from openai import AsyncOpenAI
from workspace import READ_FILE, READ_FILE_SCHEMA, read_file

from pageout import Pageout  # Pageout

tools = [{"type": "function", **READ_FILE, "parameters": READ_FILE_SCHEMA}]
pageout = Pageout(trigger_tokens=14_000, budget_tokens=7_000)  # Pageout
tools += pageout.tools("openai-responses")  # Pageout


async def run(call) -> str:
    if call.name == "read_file":
        return read_file(**json.loads(call.arguments))
    return await pageout.acall(call.name, call.arguments)  # Pageout


async def main(task: str) -> None:
    items = [{"role": "user", "content": task}]
    async with AsyncOpenAI() as client:
        while True:
            items = await pageout.afit(items, tools=tools)  # Pageout
            reply = await client.responses.create(model="gpt-5.5", tools=tools, input=items)
            calls = [item for item in reply.output if item.type == "function_call"]
            if not calls:
                break
            items += reply.output
            items += [{"type": "function_call_output", "call_id": c.call_id, "output": await run(c)} for c in calls]
    print(reply.output_text)


asyncio.run(main(sys.argv[1]))
