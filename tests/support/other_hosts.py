"""Codex, OpenCode and Gemini CLI, each configured as a user would have it, but for the model's address."""

import json
import re
import subprocess

from support.real_hosts import Sandbox, host_command
from support.scripted_api import Call


class RealHost(Sandbox):
    name: str

    def __init__(self, root, api, **env):
        self.command = host_command(self.name)
        # Spaces, a quote and non-ASCII in every path that `install` writes or a hook is given.
        super().__init__(root / "Zoë's café", **env)
        self.api = api

    def install(self, *flags):
        self.pageout("install", self.name, *flags)
        return self

    def write(self, path, text):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")

    def converse(self, arguments, steps, **options):
        """Run the host on a script, and return the requests that the model received."""
        seen = len(self.api.turns)
        self.api.queue(*steps)
        self.last_run = self.run([*self.command, *arguments], **options)
        assert not self.api.steps, f"{self.name} stopped early\n{self.last_run.stdout}\n{self.last_run.stderr}"
        return self.api.turns[seen:]


class Codex(RealHost):
    name = "codex"

    def __init__(self, root, api, model="gpt-5.5", sandbox="danger-full-access", **env):
        super().__init__(root, api, SCRIPTED_KEY="dummy", **env)
        features = ("apps", "plugins", "remote_plugin", "daemon_auto_start", "daemon_updates", "shell_snapshot")
        self.config = self.home / self.env.get("CODEX_HOME", ".codex") / "config.toml"
        self.write(
            self.config,
            f'model = "{model}"\nmodel_provider = "scripted"\ncheck_for_update_on_startup = false\n'
            f'sandbox_mode = "{sandbox}"\napproval_policy = "never"\n'
            'analytics.enabled = false\nfeedback.enabled = false\notel.metrics_exporter = "none"\n\n'
            f'[model_providers.scripted]\nname = "scripted"\nbase_url = "{api.url}/v1"\n'
            'env_key = "SCRIPTED_KEY"\nwire_api = "responses"\n\n'
            "[features]\n" + "".join(f"{feature} = false\n" for feature in features),
        )

    @staticmethod
    def read(name):
        return Call("exec_command", {"cmd": f"cat {name}", "login": False})

    @staticmethod
    def tool(name, **arguments):
        return Call(f"mcp__pageout.{name}", arguments)

    @staticmethod
    def last_result(request):
        return json.dumps([item for item in request.body["input"] if item["type"].endswith("_output")][-1]["output"])

    def configure(self, old, new):
        self.config.write_text(self.config.read_text().replace(old, new))

    def trust_hooks(self):
        """What the user does with /hooks."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with self.start([*self.command, "app-server"], **pipes) as server:

            def ask(method, **params):
                print(json.dumps({"id": method, "method": method, "params": params}), file=server.stdin, flush=True)
                return next(reply for reply in map(json.loads, server.stdout) if reply.get("id") == method)["result"]

            ask("initialize", clientInfo={"name": "tests", "version": "1"})
            hooks = ask("hooks/list", cwds=[str(self.project)])["data"][0]["hooks"]
            state = {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in hooks}
            ask("config/value/write", keyPath="hooks.state", value=state, mergeStrategy="upsert")
        return self

    def say(self, prompt, *steps, resume=None, fork=None):
        again = ["resume", resume] if resume else ["fork", fork] if fork else []
        requests = self.converse(["exec", "--skip-git-repo-check", *again, prompt], steps)
        self.session = re.search(r"session id: (\S+)", self.last_run.stderr)[1]
        return requests


class OpenCode(RealHost):
    name = "opencode"

    def __init__(self, root, api, **env):
        features = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "CLAUDE_CODE")
        off = {f"OPENCODE_DISABLE_{feature}": "1" for feature in features}
        super().__init__(root, api, npm_config_offline="true", **off, **env)
        provider = {
            "npm": "@ai-sdk/anthropic",
            "options": {"baseURL": f"{api.url}/v1", "apiKey": "dummy"},
            "models": {"model": {"limit": {"context": 200_000, "output": 8_000}, "reasoning": True}},
        }
        config = {"share": "disabled", "model": "scripted/model", "provider": {"scripted": provider}, "snapshot": False}
        self.config = self.home / ".config" / "opencode" / "opencode.json"
        self.write(self.config, json.dumps(config, indent=2))
        # As after a first start online. Otherwise every start tries npm, and may wait a minute for its own stale lock.
        (self.config.parent / "node_modules").mkdir()
        installed = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
        self.write(self.config.with_name("package-lock.json"), json.dumps(installed))

    def say(self, prompt, *steps, resume=None, flags=()):
        again = ["--session", resume] if resume else ["--title", "scripted"]
        requests = self.converse(["run", *again, *flags], steps, stdin=prompt)
        self.session = requests[0].headers["x-opencode-session-id"]
        return requests


class Gemini(RealHost):
    name = "gemini"

    def __init__(self, root, api, **env):
        super().__init__(root, api, GEMINI_API_KEY="dummy", GOOGLE_GEMINI_BASE_URL=api.url, **env)
        settings = {
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
        }
        self.config = self.home / ".gemini" / "settings.json"
        self.write(self.config, json.dumps(settings, indent=2))
        self.write(self.config.with_name("trustedFolders.json"), json.dumps({str(self.project): "TRUST_FOLDER"}))

    @staticmethod
    def read(name):
        return Call("read_file", {"file_path": name})

    @staticmethod
    def tool(name, **arguments):
        return Call(f"mcp_pageout_{name}", arguments)

    @staticmethod
    def last_result(request):
        return json.dumps(request.body["contents"][-1]["parts"][0]["functionResponse"])

    def say(self, prompt, *steps, resume=None):
        again = ["--resume", resume] if resume else []
        requests = self.converse(["-m", "gemini-2.5-pro", "-o", "json", *again, "-p", prompt], steps)
        self.session = json.loads(self.last_run.stdout)["session_id"]
        return requests
