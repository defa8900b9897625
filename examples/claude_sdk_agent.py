"""A Claude Agent SDK agent: python examples/claude_sdk_agent.py "TASK" [CLAUDE]. Needs the extra `claude-agent-sdk`.

CLAUDE is the path of a Claude Code to run in place of the SDK's own.
"""

import asyncio
import sys

from claude_agent_sdk import ClaudeAgentOptions, ResultMessage, query

from pageout.integrations.claude_agent_sdk import with_pageout


async def main(task: str, claude: str | None = None) -> None:
    options = ClaudeAgentOptions(tools=["Read"], setting_sources=[], cli_path=claude)
    options = with_pageout(options, trigger_tokens=14_000, budget_tokens=7_000)
    async for message in query(prompt=task, options=options):
        if isinstance(message, ResultMessage):
            print(message.result)


asyncio.run(main(*sys.argv[1:]))
