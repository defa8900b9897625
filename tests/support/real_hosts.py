"""Run the hosts pinned in tests/hosts/package.json, cut off from the real home folder and environment."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

MODULES = Path(__file__).parents[1] / "hosts" / "node_modules"
# Packages are installed without their scripts, so the launchers in .bin may be placeholders.
PROGRAMS = {
    "claude-code": "@anthropic-ai/claude-code-*/claude",
    "codex": "@openai/codex-*/vendor/*/bin/codex",
    "opencode": "opencode-*/bin/opencode",
    "opencode2": "@opencode/cli-*/bin/opencode",
    "kilo": "@kilocode/cli-*/bin/kilo",
    "gemini": "@google/gemini-cli/bundle/gemini.js",
    "mcpb": "@anthropic-ai/mcpb/dist/cli/cli.js",
    "inspector": "@modelcontextprotocol/inspector/cli/build/cli.js",
}
# Only a hung host should reach this, even on a busy machine.
TIMEOUT = 240


def wait_for(condition):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def host_command(name):
    """The arguments that start a host. Skips the test if it is not installed."""
    program = min(MODULES.glob(PROGRAMS[name]), key=lambda path: len(str(path)), default=None)
    if program is None:
        pytest.skip(f"{name} is missing: run `npm install --ignore-scripts --no-package-lock` in tests/hosts")
    if program.suffix != ".js":
        return [str(program)]
    return [shutil.which("node") or pytest.skip(f"{name} needs Node.js"), str(program)]


class Sandbox:
    """A home folder, a project and an environment that holds nothing else. Add a host's variables to `env`."""

    def __init__(self, root, **env):
        root = Path(root).resolve()
        self.home, self.project, self.store = root / "home", root / "project", root / "store"
        for folder in (self.home, self.project, root / "tmp"):
            folder.mkdir(parents=True, exist_ok=True)
        node = shutil.which("node")
        self.env = {
            "PATH": os.pathsep.join([os.defpath, *([str(Path(node).parent)] if node else [])]),
            "HOME": str(self.home),
            "TMPDIR": str(root / "tmp"),
            "PAGEOUT_HOME": str(self.store),
            "LANG": "C.UTF-8",
            **env,
        }

    def run(self, command, *, stdin="", cwd=None, check=True):
        done = subprocess.run(
            command,
            input=stdin,
            cwd=cwd or self.project,
            env=self.env,
            capture_output=True,
            encoding="utf-8",
            timeout=TIMEOUT,
        )
        assert not check or done.returncode == 0, (
            f"{command} exited with {done.returncode}\n{done.stdout}\n{done.stderr}"
        )
        return done

    def start(self, command, *, cwd=None, **streams):
        """A process that stays running. The caller ends it."""
        return subprocess.Popen(command, cwd=cwd or self.project, env=self.env, encoding="utf-8", **streams)

    def break_store(self):
        """Put a file where the store should be."""
        shutil.rmtree(self.store, ignore_errors=True)
        self.store.write_text("not a folder")

    def pageout(self, *arguments, **options):
        return self.run([sys.executable, "-m", "pageout", *arguments], **options)


def as_json(done):
    return json.loads(done.stdout)
