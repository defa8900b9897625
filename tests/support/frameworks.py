"""What the tests of the agent frameworks share."""

import itertools

import pytest

from support.histories import filler, text_of
from support.scripted_api import Call, Reply

FRAMEWORK_MARKS = [
    pytest.mark.slow,
    # The Agents SDK warns of this by itself, whenever `run_sync` is called twice.
    pytest.mark.filterwarnings("ignore:asynchronous generator .* was scheduled after:ResourceWarning"),
]
SIZES = {"trigger_tokens": 9_000, "budget_tokens": 5_000}
NO_TELEMETRY = {
    "LANGSMITH_TRACING": "false",
    "LANGSMITH_TRACING_V2": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "OTEL_SDK_DISABLED": "true",
}


def environment_for(api):
    """Sends every client to the scripted API, and nothing anywhere else."""
    urls = {"ANTHROPIC_BASE_URL": api.url, "OPENAI_BASE_URL": api.url}
    return {**urls, "ANTHROPIC_API_KEY": "dummy", "OPENAI_API_KEY": "dummy", **NO_TELEMETRY}


def look(name: str) -> str:
    """Look at something."""
    return filler(f"{name}x", 80)


def looks(label, count):
    return [Reply(thinking="Next.", calls=[Call("look", {"name": f"{label}{n}"})]) for n in range(count)]


def search(**arguments):
    return Reply(calls=[Call("transcript_search", arguments)])


def sent(api):
    return [request.body.get("messages") or request.body["input"] for request in api.turns]


def newest(api):
    """What the last request ended with."""
    return text_of(sent(api)[-1][-1])


def cache_breaks(api):
    return sum(after[: len(before)] != before for before, after in itertools.pairwise(sent(api)))
