"""OpenCode 1, OpenCode 2 and Kilo behind one interface, and checks of what their models receive."""

import json
import os
from itertools import pairwise

from support.claude_code import blocks
from support.other_hosts import OpenCode
from support.real_hosts import MODULES, host_command
from support.scenario import RULE
from support.scripted_api import Call, Reply

CHECKPOINT = "<pageout-checkpoint>"
SKILL = "\n".join(f"Step {number} of tidying is to sort shelf {number}." for number in range(60))


class OpenCode1(OpenCode):
    shell_tool = "bash"
    path_argument = "filePath"
    skill_argument = "name"
    plan_reminder = "Plan mode ACTIVE"
    plan_flags = ("--agent", "plan")

    def shell(self, command, **reply):
        return Reply(calls=[Call(self.shell_tool, {"command": command})], **reply)

    def cat(self, names):
        return [self.shell(f"cat {name}", thinking=f"Next is {name}.") for name in names]

    def read(self, name):
        return Reply(calls=[Call("read", {self.path_argument: str(self.project / name)})])

    def skill(self, name):
        return Reply(calls=[Call("skill", {self.skill_argument: name})])

    def add_skill(self, name, body):
        text = f"---\nname: {name}\ndescription: How to {name}\n---\n{body}\n"
        self.write(self.config.parent / "skills" / name / "SKILL.md", text)
        # The skill tool downloads ripgrep unless it is on the path. Codex's package has one.
        host_command("codex")
        ripgrep = next(MODULES.glob("@openai/codex-*/vendor/*/*/rg"))
        self.env["PATH"] += f"{os.pathsep}{ripgrep.parent}"


class OpenCode2(OpenCode1):
    shell_tool = "shell"
    path_argument = "path"
    skill_argument = "id"
    plan_reminder = "You are in Plan mode"

    def __init__(self, root, api):
        super().__init__(root, api)
        self.command = host_command("opencode2")

    def say(self, prompt, *steps, resume=None, flags=()):
        return super().say(prompt, *steps, resume=resume, flags=["--standalone", *flags])

    def install(self):
        self.api.aside = self._until_connected
        return super().install()

    def _until_connected(self, request):
        """OpenCode 2 does not wait for its MCP servers, so on a busy machine the script has to."""
        if any(tool["name"] == "pageout_compact" for tool in request.body["tools"]):
            return None
        return self.shell("sleep 1")


class Kilo(OpenCode1):
    name = "kilo"
    plan_reminder = "<system-reminder>"
    # Its plan mode asks before any MCP tool.
    plan_flags = ("--agent", "plan", "--auto")

    def __init__(self, root, api):
        super().__init__(root, api, KILO_TELEMETRY_LEVEL="off", KILO_NO_DAEMON="1")
        features = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "CLAUDE_CODE")
        for feature in (*features, "SHARE", "SESSION_INGEST", "PRESENCE", "CODEBASE_INDEXING"):
            self.env[f"KILO_DISABLE_{feature}"] = "1"
        folder = self.config.parent.rename(self.config.parent.with_name("kilo"))
        self.config = (folder / "opencode.json").rename(folder / "kilo.json")
        settings = {"permission": {"bash": "allow"}, "enabled_providers": ["scripted"]}
        self.write(self.config, json.dumps(json.loads(self.config.read_text()) | settings))
        lock = folder / "package-lock.json"
        self.write(lock, lock.read_text().replace("@opencode-ai", "@kilocode"))

    def say(self, prompt, *steps, resume=None, flags=()):
        again = ["--session", resume] if resume else ["--title", "scripted"]
        requests = self.converse(["run", *again, *flags], steps, stdin=prompt)
        self.session = requests[0].headers["x-session-affinity"]
        return requests


def call(tool, **arguments):
    return Reply(thinking="Pageout can help.", calls=[Call(f"pageout_{tool}", arguments)])


def messages(request):
    """Without the cache markers, which move on with every request."""
    return json.loads(
        json.dumps(request.body["messages"]),
        object_hook=lambda block: {key: value for key, value in block.items() if key != "cache_control"},
    )


def size(request):
    return len(json.dumps(messages(request)))


def assert_each_extends_the_last(requests):
    for before, after in pairwise(requests):
        assert messages(after)[: len(messages(before))] == messages(before)


def assert_compacted(before, after):
    assert size(after) < size(before) * 0.6
    assert RULE in after.text
    assert blocks(before, "thinking")
    assert not blocks(after, "thinking")
    assert [use["id"] for use in blocks(after, "tool_use")] == [r["tool_use_id"] for r in blocks(after, "tool_result")]
