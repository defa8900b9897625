"""An agent that reaches Pageout over MCP, as a loop in any language can: python examples/mcp_loop.py "TASK".

`compact` checks before every call. It compacts past the trigger, or at once after the model has called it itself.
"""

import asyncio
import os
import sys
import uuid

from anthropic import AsyncAnthropic
from workspace import READ_FILE, READ_FILE_SCHEMA, read_file

from mcp import Client, StdioServerParameters

SESSION = f"example-{uuid.uuid4().hex[:8]}"
SIZES = {"trigger_tokens": 14_000, "budget_tokens": 7_000, "reserve_tokens": 1_400}
SERVER = StdioServerParameters(
    command=sys.executable,
    args=["-m", "pageout", "serve"],
    env={name: value for name, value in os.environ.items() if name.startswith("PAGEOUT_")},
)


async def run(pageout: Client, call) -> str:
    if call.name == "read_file":
        return read_file(**call.input)
    result = await pageout.call_tool(call.name, {**call.input, "session": SESSION})
    return result.content[0].text


async def main(task: str) -> None:
    async with Client(SERVER) as pageout, AsyncAnthropic() as client:
        offered = (await pageout.list_tools()).tools
        tools = [{"name": t.name, "description": t.description, "input_schema": t.input_schema} for t in offered]
        tools.append({**READ_FILE, "input_schema": READ_FILE_SCHEMA})
        messages = [{"role": "user", "content": task}]
        while True:
            checked = await pageout.call_tool("compact", {"messages": messages, "session": SESSION, **SIZES})
            if checked.is_error:
                sys.exit(checked.content[0].text)
            messages = checked.structured_content["messages"]
            reply = await client.messages.create(
                model="claude-sonnet-5-5", max_tokens=4_096, tools=tools, messages=messages
            )
            calls = [block for block in reply.content if block.type == "tool_use"]
            if not calls:
                break
            results = [{"type": "tool_result", "tool_use_id": c.id, "content": await run(pageout, c)} for c in calls]
            messages += [
                {"role": "assistant", "content": reply.to_dict()["content"]},
                {"role": "user", "content": results},
            ]
    print("".join(block.text for block in reply.content if block.type == "text"))


asyncio.run(main(sys.argv[1]))
