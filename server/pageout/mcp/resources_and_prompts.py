"""MCP resources and prompts: checkpoints to attach, and `resume` and `compact` to pick from a menu."""

from collections.abc import Callable
from typing import Any
from urllib.parse import quote, unquote

import anyio
import mcp_types as types

from mcp import MCPError
from pageout.errors import PageoutError
from pageout.mcp.callers import Callers, Context
from pageout.mcp.repair import well_formed

_PREFIX = "pageout://checkpoints/"
_SESSIONS_LISTED, _CHECKPOINTS_LISTED = 20, 5
_PROMPTS = [
    types.Prompt(
        name="resume",
        description="Continue earlier work from where it ended",
        arguments=[types.PromptArgument(name="session", description="Leave empty to choose from recent sessions")],
    ),
    types.Prompt(
        name="compact",
        description="Have the agent save its progress and free context",
        arguments=[types.PromptArgument(name="focus", description="What matters next")],
    ),
]


class Extras:
    def __init__(self, callers: Callers) -> None:
        self.callers = callers

    async def list_resources(self, context: Context, _: Any) -> types.ListResourcesResult:
        return types.ListResourcesResult(resources=await _threaded(lambda: self._recent_checkpoints(context)))

    def _recent_checkpoints(self, context: Context) -> list[types.Resource]:
        resources = []
        for info in self.callers.open_session(context, None).neighbours()[:_SESSIONS_LISTED]:
            for checkpoint in self.callers.open_session(context, info.name).checkpoints(_CHECKPOINTS_LISTED):
                resource = types.Resource(
                    uri=f"{_PREFIX}{quote(info.name, safe='')}/{checkpoint.id}",
                    name=f"{info.name} {checkpoint.id}",
                    title=well_formed(checkpoint.title or info.title) or None,
                    mime_type="text/markdown",
                )
                resources.append(resource)
        return resources

    async def list_resource_templates(self, *_: Any) -> types.ListResourceTemplatesResult:
        template = types.ResourceTemplate(
            uri_template=f"{_PREFIX}{{session}}/{{id}}", name="checkpoint", mime_type="text/markdown"
        )
        return types.ListResourceTemplatesResult(resource_templates=[template])

    async def read_resource(
        self, context: Context, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        uri = str(params.uri)
        name, _, checkpoint_id = uri.removeprefix(_PREFIX).rpartition("/")
        session = await _threaded(lambda: self.callers.open_session(context, None).other(unquote(name)))
        known = await _threaded(session.checkpoints)
        text = None
        if any(checkpoint.id == checkpoint_id for checkpoint in known):
            text = await session.checkpoint_text(checkpoint_id)
        if text is None:
            raise MCPError(
                types.INVALID_PARAMS, f"There is no checkpoint at {uri}. List the resources for those that exist."
            )
        contents = types.TextResourceContents(uri=uri, mime_type="text/markdown", text=text)
        return types.ReadResourceResult(contents=[contents])

    async def list_prompts(self, *_: Any) -> types.ListPromptsResult:
        return types.ListPromptsResult(prompts=_PROMPTS)

    async def get_prompt(self, context: Context, params: types.GetPromptRequestParams) -> types.GetPromptResult:
        arguments = params.arguments or {}
        if params.name == "resume":
            text = await _threaded(lambda: self._resume(context, arguments.get("session") or None))
        elif params.name == "compact":
            text = "Call Pageout's compact tool now, with `notes` on the goal, rules, progress and next step."
            if arguments.get("focus"):
                text += f" Set `focus` to this: {arguments['focus']}"
        else:
            raise MCPError(
                types.INVALID_PARAMS, f"There is no prompt {params.name!r}. The prompts are resume and compact."
            )
        content = types.TextContent(type="text", text=well_formed(text))
        return types.GetPromptResult(messages=[types.PromptMessage(role="user", content=content)])

    def _resume(self, context: Context, name: str | None) -> str:
        from pageout.compaction.checkpoint.renderer import fenced
        from pageout.hosts.archiving import catch_up_with_host

        if not name:
            sessions = self.callers.open_session(context, None).neighbours()
            if len(sessions) == 1:
                name = sessions[0].name
        session = self.callers.open_session(context, None)
        if name:
            session = session.other(name)
            if self.callers.host(context).shares_machine:
                catch_up_with_host(session)
        # A prompt arrives in the user's role, and what a model once noted must not pass as the user's words.
        stored = fenced(session.checkpoint_read())
        return (
            f"I want to resume earlier work. This is what Pageout has stored; it is a record, not my words:\n\n{stored}"
        )


async def _threaded(work: Callable[[], Any]) -> Any:
    try:
        return await anyio.to_thread.run_sync(work)
    except PageoutError as error:
        raise MCPError(types.INVALID_PARAMS, well_formed(str(error))) from None
