"""An agent on Anthropic's tool runner: python examples/anthropic_tool_runner.py "TASK".

A compaction starts a new runner. Changing the old one's messages would send thinking that is no longer valid.
"""

import sys

import anthropic
from anthropic import beta_tool
from workspace import read_file

from pageout import Pageout

client = anthropic.Anthropic()
pageout = Pageout(trigger_tokens=14_000, budget_tokens=7_000)


def runnable(definition: dict):
    return beta_tool(lambda **arguments: pageout.call(definition["name"], arguments), **definition)


tools = [beta_tool(read_file), *map(runnable, pageout.tools())]
definitions = [tool.to_dict() for tool in tools]


def run(messages: list):
    while True:
        # With a thread, the API would hold the history.
        runner = client.beta.messages.tool_runner(
            model="claude-sonnet-5-5", max_tokens=4_096, tools=tools, messages=messages, thread=False
        )
        for reply in runner:
            # The runner keeps these results, so no tool runs twice.
            results = runner.generate_tool_call_response()
            if results is None:
                return reply
            messages = pageout.fit([*messages, reply, results], tools=definitions, usage=reply.usage)
            if pageout.last.status == "compacted":
                break


answer = run([{"role": "user", "content": sys.argv[1]}])
print("".join(block.text for block in answer.content if block.type == "text"))
