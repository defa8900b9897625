"""Pageout as options for the Claude Agent SDK, which runs Claude Code."""

import atexit
import shutil
import sys
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, Literal

from claude_agent_sdk import ClaudeAgentOptions

from pageout.compaction.options import Options
from pageout.compaction.sizes import is_share, sizes_for_replay
from pageout.errors import BadInput
from pageout.hosts.claude_code import setup
from pageout.install.launcher import SERVER_NAME, Launcher
from pageout.integrations.threads import for_checking, sizes_given
from pageout.scopes import scopes_within
from pageout.settings import Settings, load_settings
from pageout.stores.tenant_names import checked_tenant

_SIZES = ("trigger_tokens", "budget_tokens", "window_tokens", "trigger_share")


def with_pageout(
    options: ClaudeAgentOptions | None = None,
    *,
    home: Path | str | None = None,
    tenant: str | None = None,
    scope: Literal["session", "project", "all"] = "session",
    **sizes: Any,
) -> ClaudeAgentOptions:
    """A copy of `options` with Pageout's mod, hooks and tools. Claude Code's own settings are not touched.

    `sizes` are `trigger_tokens`, `budget_tokens`, `window_tokens` and `trigger_share`, as for `Pageout`.
    """
    options = options or ClaudeAgentOptions()
    scopes_within(scope)
    if not isinstance(options.mcp_servers, dict):
        raise BadInput("Pageout adds itself to mcp_servers, so that must be a dictionary, not a file.")
    settings = load_settings(home or options.env.get("PAGEOUT_HOME"), options.cwd or Path.cwd())
    unknown = sizes.keys() - _SIZES
    if unknown:
        known = ", ".join(["home", "tenant", "scope", *_SIZES])
        raise BadInput(f"with_pageout has no option {min(unknown)!r}. It takes {known}.")
    variables = _variables_for(sizes, settings)
    if tenant is not None:
        variables["PAGEOUT_TENANT"] = checked_tenant(tenant)

    launcher = Launcher(sys.executable, str(settings.home))
    server: Any = setup.server_entry(launcher)
    server["args"] += ["--scope", scope]
    server["env"] |= variables
    return replace(
        options,
        plugins=[*options.plugins, {"type": "local", "path": _mod_folder(launcher)}],
        mcp_servers={**options.mcp_servers, SERVER_NAME: server},
        allowed_tools=[*options.allowed_tools, *setup.TOOLS],
        env=options.env | variables,
    )


def _variables_for(sizes: dict[str, Any], settings: Settings) -> dict[str, str]:
    """Without `window_tokens`, a share is of the window that Claude Code tells. The settings give the rest."""
    given = {name: size for name, size in sizes.items() if size is not None}
    has_shares = "trigger_share" in given or any(map(is_share, given.values()))
    if not given:
        return {}
    if has_shares and "window_tokens" not in given:
        Options.of(**for_checking(given))
        trigger, budget, _ = sizes_given(given)
    else:
        checked = Options.of(**given)
        defaults = settings.in_window(checked.window).sizes
        trigger, budget = sizes_for_replay(checked.trigger_tokens, checked.budget_tokens, defaults)
    variables = {"PAGEOUT_TRIGGER_TOKENS": trigger, "PAGEOUT_BUDGET_TOKENS": budget}
    return {name: str(size) for name, size in variables.items() if size}


@cache
def _mod_folder(launcher: Launcher) -> str:
    """The mod names this interpreter, so it is written anew by each process."""
    folder = tempfile.mkdtemp(prefix="pageout-mod-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    for name, text in setup.mod_files(launcher, setup.hooks(launcher)).items():
        path = Path(folder, name)
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, "utf-8")
    return folder
