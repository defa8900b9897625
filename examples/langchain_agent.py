"""A LangChain agent: python examples/langchain_agent.py "TASK". Needs `langchain-anthropic` and the extra."""

import sys

from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver
from workspace import read_file

from pageout.integrations.langchain import PageoutMiddleware

agent = create_agent(
    "anthropic:claude-sonnet-5-5",
    tools=[read_file],
    checkpointer=InMemorySaver(),
    middleware=[PageoutMiddleware(trigger_tokens=14_000, budget_tokens=7_000)],
)
state = agent.invoke({"messages": [sys.argv[1]]}, {"configurable": {"thread_id": "example"}})
print(state["messages"][-1].text)
