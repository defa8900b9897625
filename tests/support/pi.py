"""The real pi, configured as a user would have it, but for the model's address."""

import json
import shutil
import subprocess

import pytest

from support.other_hosts import RealHost
from support.real_hosts import MODULES, Sandbox

_PROGRAM = MODULES / "@earendil-works/pi-coding-agent/dist/bundle/cli.js"
_LEAST_NODE = (22, 19)


def _command():
    """pi needs a newer Node.js than the other hosts. `.ci/run` installs one where the machine's is too old."""
    node = shutil.which("node", path=MODULES / ".node" / "bin") or shutil.which("node")
    if not node or not _PROGRAM.exists():
        pytest.skip("pi is missing: run tests/hosts/install")
    version = subprocess.run([node, "--version"], capture_output=True, text=True, check=True).stdout
    if tuple(map(int, version.removeprefix("v").split("."))) < _LEAST_NODE:
        pytest.skip("pi needs Node.js 22.19: run tests/hosts/install")
    return [node, str(_PROGRAM)]


class Pi(RealHost):
    name = "pi"

    def __init__(self, root, api, window=200_000, **settings):
        self.command, self.api = _command(), api
        Sandbox.__init__(self, root / "Zoë's café", PI_OFFLINE="1", PI_TELEMETRY="0", PI_SKIP_VERSION_CHECK="1")
        self.folder = self.home / ".pi" / "agent"
        model = {"id": "model", "reasoning": True, "contextWindow": window, "maxTokens": 4_000}
        provider = {"baseUrl": api.url, "api": "anthropic-messages", "apiKey": "dummy", "models": [model]}
        self.write(self.folder / "models.json", json.dumps({"providers": {"scripted": provider}}))
        settings |= {"defaultProvider": "scripted", "defaultModel": "model"}
        self.write(self.folder / "settings.json", json.dumps(settings))

    def install(self):
        super().install()
        # pi gives a server ten seconds to start, which a busy machine can miss.
        self.write(self.folder / "extensions" / "patience.js", _WAIT_FOR_TOOLS)
        return self

    def say(self, prompt, *steps, flags=()):
        return self.converse([*flags, "-p", prompt], steps)

    def command_each(self, commands, *steps):
        """Go on with the last session as a user at the terminal does, through pi's RPC mode."""
        seen = len(self.api.turns)
        self.api.queue(*steps)
        with self.start([*self.command, "-c", "--mode", "rpc"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as pi:
            for command in commands:
                print(json.dumps(command), file=pi.stdin, flush=True)
                last = "agent_settled" if command["type"] == "prompt" else "response"
                event = next(event for event in map(json.loads, pi.stdout) if event["type"] == last)
                assert event.get("success", True), event
            pi.communicate()
        return self.api.turns[seen:]


_WAIT_FOR_TOOLS = """
export default (pi) => pi.on("input", async () => {
  const isThere = () => pi.getAllTools().some(({ name }) => name === "mcp__pageout__compact")
  for (let tries = 0; tries < 1200 && !isThere(); tries++) await new Promise((wake) => setTimeout(wake, 100))
})
"""
