"""One call of the summariser's model: to the right server, with that server's key, within a deadline."""

import asyncio
import os
import threading
from concurrent.futures import Future
from typing import Any

import anthropic
from anthropic.types import Message

from pageout.settings import Settings

_KEY_VARIABLE = "PAGEOUT_SUMMARISER_API_KEY"
_ANTHROPIC_URL = "https://api.anthropic.com"
_MOST_OUTPUT_TOKENS = 4_096
# A local server needs no key, but without one the SDK would look for the user's.
_NO_KEY = "none"


def ask(system: str, request: str, settings: Settings) -> Message:
    """The model's reply. Raises `TimeoutError` after `summariser_timeout`, whatever the server is doing."""
    reply: Future[Message] = Future()

    def call() -> None:
        try:
            reply.set_result(asyncio.run(_ask(system, request, settings)))
        except Exception as error:
            reply.set_exception(error)

    # In a thread, since the caller may have an event loop running, and a name lookup cannot be cancelled.
    threading.Thread(target=call, name="pageout-summariser", daemon=True).start()
    return reply.result(min(settings.summariser_timeout, threading.TIMEOUT_MAX))


async def _ask(system: str, request: str, settings: Settings) -> Message:
    # The SDK's own timeout starts again with every byte that arrives.
    async with asyncio.timeout(settings.summariser_timeout), _client(settings) as client:
        return await client.messages.create(
            model=settings.summariser_model,
            max_tokens=_MOST_OUTPUT_TOKENS,
            system=system,
            messages=[{"role": "user", "content": request}],
        )


def _client(settings: Settings) -> anthropic.AsyncAnthropic:
    return anthropic.AsyncAnthropic(
        timeout=settings.summariser_timeout,
        max_retries=0,
        # A redirect would take the transcript to a server that the user did not name.
        http_client=anthropic.DefaultAsyncHttpxClient(follow_redirects=False),
        **_server_and_key(settings.summariser_base_url),
    )


def _server_and_key(base_url: str) -> dict[str, Any]:
    """The `ANTHROPIC_*` credentials belong to `ANTHROPIC_BASE_URL`, or else to Anthropic. No other server gets them."""
    own_key = os.environ.get(_KEY_VARIABLE)
    usual_url = os.environ.get("ANTHROPIC_BASE_URL", _ANTHROPIC_URL)
    if not base_url:
        return {"api_key": own_key}
    if base_url.rstrip("/") == usual_url.rstrip("/"):
        return {"base_url": base_url, "api_key": own_key}
    if not own_key:
        own_key = _NO_KEY
    return {"base_url": base_url, "api_key": own_key, "default_headers": _without_custom_headers(own_key)}


def _without_custom_headers(key: str) -> dict[str, Any]:
    """Undo `ANTHROPIC_CUSTOM_HEADERS`, which the SDK sends to any server, and which often holds a gateway's key."""
    headers: dict[str, Any] = {}
    for line in os.environ.get("ANTHROPIC_CUSTOM_HEADERS", "").split("\n"):
        name = line.partition(":")[0].strip()
        if name.lower() == "authorization":
            headers[name] = f"Bearer {key}"
        elif name:
            headers[name] = anthropic.omit
    return headers
