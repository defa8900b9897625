"""Installed outside the checkout, from a wheel and from a git URL, with pip and with uv."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.histories import sample, size
from support.real_hosts import Sandbox
from support.stdio import Server

ROOT = Path(__file__).parents[1]
UV = [sys.executable, "-m", "uv"]
SCRIPTS = "Scripts" if os.name == "nt" else "bin"

# These need a package index, whose speed is not ours.
pytestmark = [pytest.mark.slow, pytest.mark.timeout(1_800)]


def run(*command, cwd):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr


def source(kind, folder):
    """The files that git knows, as they are now, so that nothing else in the checkout can help."""
    listed = subprocess.run(
        ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"],
        cwd=ROOT,
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    for name in filter(lambda name: (ROOT / name).is_file(), listed.split("\0")):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    if kind == "wheel":
        run(*UV, "build", "--out-dir", folder.parent, cwd=folder)
        return next(folder.parent.glob("*.whl"))
    identity = "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"
    for arguments in (["init"], ["add", "."], [*identity, "commit", "-m", "Source"]):
        run("git", *arguments, cwd=folder)
    return f"git+{folder.as_uri()}"


@pytest.mark.parametrize("kind", ["wheel", "git"])
@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_an_installed_copy_does_its_main_job_and_finds_its_files(tmp_path, installer, kind):
    environment = tmp_path / "an énvironment"
    python, pageout = (environment / SCRIPTS / name for name in ("python", "pageout"))
    requirement = source(kind, tmp_path / "source")
    run(sys.executable, "-m", "venv", *(["--without-pip"] if installer == "uv" else []), environment, cwd=tmp_path)
    install = (
        [*UV, "pip", "install", "--python", python]
        if installer == "uv"
        else [python, "-m", "pip", "install", "--no-compile"]
    )
    run(*install, "-c", ROOT / "requirements.lock", requirement, cwd=tmp_path)
    shutil.rmtree(tmp_path / "source", ignore_errors=True)

    sandbox = Sandbox(tmp_path / "user")
    with Server(sandbox.store, [pageout, "serve"], cwd=sandbox.project) as server:
        assert size(server.compact(sample()["messages"], session="work", budget_tokens=16_000)["messages"]) <= 16_000
        assert "6439" in server.text("transcript_search", session="work", query="replica port")
    assert Path(json.loads(sandbox.run([pageout, "report", "--json"]).stdout)["file"]).stat().st_size > 100_000
    for host in ("claude-code", "opencode"):
        sandbox.run([pageout, "install", host])
    plugins = [path.read_text() for folder in (sandbox.home, sandbox.store) for path in folder.rglob("*.js")]
    assert len(plugins) >= 2
    assert not any(str(ROOT) in text for text in plugins)
