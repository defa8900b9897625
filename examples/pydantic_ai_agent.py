"""A Pydantic AI agent: python examples/pydantic_ai_agent.py "TASK". Needs `pydantic-ai-slim[anthropic]`."""

import sys

from pydantic_ai import Agent
from workspace import read_file

from pageout.integrations.pydantic_ai import PageoutCapability

agent = Agent(
    "anthropic:claude-sonnet-5-5",
    instructions="You are a careful engineer. Use your tools, then answer.",
    tools=[read_file],
    capabilities=[PageoutCapability(trigger_tokens=14_000, budget_tokens=7_000)],
)
print(agent.run_sync(sys.argv[1]).output)
