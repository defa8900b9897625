"""An OpenAI Agents agent: python examples/openai_agents_agent.py "TASK". Needs the extra `openai-agents`."""

import sys

from agents import Agent, SQLiteSession, function_tool
from workspace import read_file

from pageout.integrations.openai_agents import PageoutRunner

agent = Agent("Engineer", instructions="Use your tools, then answer.", tools=[function_tool(read_file)])
runner = PageoutRunner(trigger_tokens=14_000, budget_tokens=7_000)
print(runner.run_sync(agent, sys.argv[1], session=SQLiteSession("example"), max_turns=100).final_output)
