"""What is particular to Pydantic AI: its messages and parts."""

import pytest

from support.frameworks import FRAMEWORK_MARKS, look
from support.histories import filler

pytestmark = FRAMEWORK_MARKS


@pytest.mark.parametrize("mode", ["auto", "prune"])
def test_what_is_kept_is_the_frameworks_own_and_the_history_stays_whole(api, mode):
    from pydantic_ai import Agent
    from pydantic_ai import messages as m
    from pydantic_ai.capabilities import AbstractCapability

    from pageout.integrations.pydantic_ai import PageoutCapability

    system, tools_change = m.SystemPromptPart("Be brief."), m.ToolAvailabilityDeltaPart(tools_removed=["erase"])
    history = [m.ModelRequest([system, m.UserPromptPart("Check everything.")])]
    for n in range(14):
        signed = {"provider_name": "google", "provider_details": {"thought_signature": f"signed {n}"}}
        call = m.ToolCallPart("look", {"name": f"part{n}"}, f"call_{n}", **signed)
        text = f"Error: src/part{n}.py:{n} failed\n{filler(f'part{n}x', 80)}"
        result = m.ToolReturnPart("look", text, f"call_{n}", metadata={"n": n}, outcome="failed")
        history += [m.ModelResponse([m.TextPart(f"Part {n} is next."), call]), m.ModelRequest([result])]
    history[2].parts = [*history[2].parts, tools_change]
    history.append(m.ModelResponse([m.TextPart("All failed.")]))
    picture = m.ImageUrl("https://example.com/screen.png")
    shown = []

    class Watch(AbstractCapability):
        async def before_model_request(self, ctx, request_context):
            shown.extend(request_context.messages)
            return request_context

    pageout = PageoutCapability(mode=mode, keep_steps=2, trigger_tokens=12_000, budget_tokens=10_000)
    agent = Agent("anthropic:claude-sonnet-5-5", tools=[look], capabilities=[pageout, Watch()])
    run = agent.run_sync(["And this?", picture], message_history=history)

    assert [message.parts for message in run.all_messages()[: len(history)]] == [one.parts for one in history]
    parts = [part for message in shown for part in message.parts]
    assert parts[0] is system
    assert any(part is tools_change for part in parts)
    assert any(part is history[-2].parts[0] for part in parts)
    assert any(isinstance(part, m.UserPromptPart) and picture in list(part.content) for part in parts)
    results = [part for part in parts if isinstance(part, m.ToolReturnPart)]
    assert any("pageout" in result.content for result in results)
    assert all((one.outcome, f"call_{one.metadata['n']}") == ("failed", one.tool_call_id) for one in results)
    for call in (part for part in parts if isinstance(part, m.ToolCallPart)):
        assert call.provider_details == {"thought_signature": call.tool_call_id.replace("call_", "signed ")}


def test_a_part_that_no_api_format_has_is_sent_on(api):
    from pydantic_ai import Agent, BinaryContent, CachePoint

    from pageout.integrations.pydantic_ai import PageoutCapability

    agent = Agent("anthropic:claude-sonnet-5-5", capabilities=[PageoutCapability()])
    agent.run_sync(["Read this.", CachePoint(), "It is short."])
    assert "cache_control" in api.turns[-1].body["messages"][0]["content"][0]
    agent.run_sync([BinaryContent(b"A short note.", media_type="text/plain")])
    assert "A short note." in api.turns[-1].text
