"""`pageout install`, `uninstall` and `doctor`, run as a user runs them, in a home folder of their own."""

import json
import stat
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import pageout
from pageout.hosts import HOST_NAMES
from pageout.hosts.claude_desktop import setup as claude_desktop
from pageout.install.launcher import Launcher, is_pageout_hook

DESKTOP = "Library/Application Support/Claude" if sys.platform == "darwin" else ".config/Claude"
MINE = (
    '\ufeff{\r\n  // my servers\r\n  "%s": {\r\n    "mine": {"command": "x", "env": {"KEY": "hunter2"}}\r\n  }\r\n}\r\n'
)
CONFIGS = {
    "claude-code": (".claude.json", MINE % "mcpServers"),
    "claude-desktop": (f"{DESKTOP}/claude_desktop_config.json", MINE % "mcpServers"),
    "codex": (".codex/config.toml", '\ufeff# my servers\r\n[mcp_servers.mine]\r\ncommand = "x" # hunter2\r\n'),
    "opencode": (".config/opencode/opencode.jsonc", MINE % "mcp"),
    "kilo": (".config/kilo/kilo.jsonc", MINE % "mcp"),
    "gemini": (".gemini/settings.json", MINE % "mcpServers"),
    "pi": (".pi/agent/mcp.json", MINE % "mcpServers"),
    "hermes": (".hermes/config.yaml", "\ufeff# my servers\r\nmcp_servers:\r\n  mine: {command: x} # hunter2\r\n"),
    "cursor": (".cursor/mcp.json", MINE % "mcpServers"),
}


def save(user, name, text):
    path = user.home / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def files_of(user):
    return {path: path.read_bytes() for path in user.home.rglob("*") if path.is_file()}


def report(user, *arguments):
    return json.loads(user.pageout(*arguments, "--json", check=False).stdout)


def problems(user, host):
    return " ".join(report(user, "doctor", host)["hosts"][0]["problems"])


@pytest.mark.parametrize("host", HOST_NAMES)
def test_installing_keeps_the_users_file_and_uninstalling_restores_it(user, host):
    config = save(user, *CONFIGS[host])
    config.chmod(0o640)
    before = files_of(user)

    shown = user.pageout("install", host, "--dry-run").stdout
    assert files_of(user) == before
    assert f"Would change {config}" in shown
    assert sys.executable in shown

    user.pageout("install", host)
    text = config.read_bytes().decode()
    assert text.startswith("\ufeff")
    assert text.count("\n") == text.count("\r\n")
    assert all(words in text for words in ("my servers", "hunter2", "pageout"))
    if host == "hermes":
        text = (config.parent / "plugins/pageout/setup.json").read_text("utf-8")
    assert all(words in text for words in (sys.executable, str(user.store)))
    assert stat.S_IMODE(config.stat().st_mode) == 0o640
    assert report(user, "install", host)["files"] == []

    user.pageout("uninstall", host)
    assert files_of(user) == before


def test_doctor_starts_every_installed_server_and_uninstalling_leaves_no_file(user):
    assert user.pageout("doctor", check=False).returncode == 1
    for host in HOST_NAMES:
        user.pageout("install", host)
    found = {host["host"]: host["problems"] for host in report(user, "doctor")["hosts"]}
    [untrusted] = found.pop("codex")
    assert "/hooks" in untrusted
    assert found == {host: [] for host in HOST_NAMES if host != "codex"}
    assert user.pageout("doctor", "cursor").stdout.split() == ["cursor", "ok"]
    for host in HOST_NAMES:
        user.pageout("uninstall", host)
    assert files_of(user) == {}


@pytest.mark.parametrize(
    ("host", "name", "content", "cause"),
    [
        ("gemini", ".gemini/settings.json", b'{\n  "a": 1\n  "b": 2\n}', "line 3"),
        ("gemini", ".gemini/settings.json", b"[]", "should be an object"),
        ("gemini", ".gemini/settings.json", b'{"hooks": {"BeforeTool": {}}}', "`hooks.BeforeTool` should be a list"),
        ("cursor", ".cursor/mcp.json", "{}".encode("utf-16"), "utf-8"),
        ("codex", ".codex/config.toml", b"model = ", "line 1"),
        ("codex", ".codex/hooks.json", b"{", "line 1"),
    ],
)
def test_a_file_that_cannot_be_parsed_is_refused_and_nothing_is_written(user, host, name, content, cause):
    path = save(user, name, "")
    path.write_bytes(content)
    done = user.pageout("install", host, check=False)
    assert done.returncode != 0
    assert str(path) in done.stderr
    assert cause in done.stderr
    assert "Traceback" not in done.stderr
    assert files_of(user) == {path: content}


def test_install_names_what_it_approves_what_happens_by_itself_and_what_is_left(user):
    shown = user.pageout("install", "opencode").stdout
    assert all(words in shown for words in ("pre-approved", "96,000", "17,000", "pageout config auto_compact false"))
    approved = json.loads((user.home / ".config/opencode/opencode.json").read_text())["permission"]
    assert len(approved) == 5
    assert all(tool.startswith("pageout_") and "*" not in tool for tool in approved)
    assert "/hooks" in user.pageout("install", "codex").stdout


def test_a_moved_installation_replaces_its_old_hook_and_leaves_the_users(user):
    mine = {"hooks": [{"type": "command", "command": "echo pageout"}]}
    old = {"hooks": [{"type": "command", "command": "/gone/python -E -P -m pageout hook gemini BeforeTool"}]}
    settings = {"mcpServers": {"pageout": {"command": "/gone/python"}}, "hooks": {"BeforeTool": [old, mine]}}
    path = save(user, ".gemini/settings.json", json.dumps(settings))
    assert "does not start (/gone/python)" in problems(user, "gemini")

    user.pageout("install", "gemini")
    assert "/gone" not in path.read_text()
    assert problems(user, "gemini") == ""
    user.pageout("uninstall", "gemini")
    assert json.loads(path.read_text()) == {"hooks": {"BeforeTool": [mine]}}


def test_doctor_names_an_unusable_store_and_a_server_that_is_switched_off(user):
    user.pageout("install", "cursor")
    user.break_store()
    assert f"The store at {user.store} cannot be used" in problems(user, "cursor")
    save(user, ".codex/config.toml", '[mcp_servers.pageout]\ncommand = "x"\nenabled = false\n')
    assert "switched off" in problems(user, "codex")


def test_a_linked_settings_file_stays_a_link(user):
    target = save(user, "dotfiles/mcp.json", "{}\n")
    link = user.home / ".cursor" / "mcp.json"
    link.parent.mkdir()
    link.symlink_to(target)
    user.pageout("install", "cursor")
    assert "pageout" in target.read_text()
    user.pageout("uninstall", "cursor")
    assert link.is_symlink()
    assert target.read_text() == "{}\n"


def test_cursors_allowlist_is_added_to_but_never_started(user):
    assert "allowlist" in " ".join(report(user, "install", "cursor")["steps"])
    assert not (user.home / ".cursor/permissions.json").exists()
    path = save(user, ".cursor/permissions.json", '{"mcpAllowlist": ["mine:*"]}')
    user.pageout("install", "cursor")
    assert json.loads(path.read_text())["mcpAllowlist"][:2] == ["mine:*", "pageout:compact"]


def test_a_blanket_permission_in_opencode_is_left_for_the_user_to_change(user):
    path = save(user, ".config/opencode/opencode.json", '{"permission": "ask"}')
    assert '{"*": "ask"}' in " ".join(report(user, "install", "opencode")["steps"])
    assert json.loads(path.read_text())["permission"] == "ask"


def test_folders_moved_by_the_environment_reach_a_server_that_codex_starts_without_it(user):
    del user.env["PAGEOUT_HOME"]
    user.env |= {"CODEX_HOME": str(user.home / "codex"), "XDG_DATA_HOME": str(user.home / "data")}
    user.pageout("install", "codex")
    env = tomllib.loads((user.home / "codex/config.toml").read_text())["mcp_servers"]["pageout"]["env"]
    assert env == {"CODEX_HOME": str(user.home / "codex"), "PAGEOUT_HOME": str(user.home / "data/pageout")}


@pytest.mark.parametrize("host", HOST_NAMES)
def test_installing_again_from_another_shell_keeps_the_server_and_the_hooks_on_one_store(user, host):
    user.pageout("install", host)
    del user.env["PAGEOUT_HOME"]
    assert report(user, "install", host)["files"] == []


def test_install_compiles_bytecode(user):
    user.env["PYTHONPYCACHEPREFIX"] = str(user.home / "cache")
    user.pageout("install", "cursor")
    compiled = user.home.joinpath("cache", *Path(pageout.__file__).parent.parts[1:])
    assert list(compiled.glob("hosts/opencode/request.*.pyc"))


def test_a_projects_own_modules_never_run_in_place_of_pageout(user):
    for name in ("pageout", "json"):
        (user.project / f"{name}.py").write_text("raise SystemExit(2)")
    user.env["PYTHONPATH"] = str(user.project)
    line = Launcher(sys.executable, str(user.store)).hook_line("codex", "SessionStart")
    done = subprocess.run(line, shell=True, input=b"{}", cwd=user.project, env=user.env, capture_output=True)
    assert (done.returncode, json.loads(done.stdout)) == (0, {})


def test_a_windows_hook_is_quoted_for_powershell():
    line = Launcher(r"C:\Users\Zoë O'Neil\python.exe", r"D:\$store", "win32").hook_line("gemini", "E")
    assert line == r"& 'C:\Users\Zoë O''Neil\python.exe' -E -P -m pageout hook gemini E --home 'D:\$store'"
    assert is_pageout_hook({"hooks": [{"command": line}]})


@pytest.mark.parametrize(
    ("platform", "folder"),
    [
        ("darwin", "Library/Application Support/Claude"),
        ("win32", "AppData/Roaming/Claude"),
        ("win32", "AppData/Local/Packages/Claude_abc/LocalCache/Roaming/Claude"),
    ],
)
def test_claude_desktops_file_is_found_on_each_system(tmp_path, monkeypatch, platform, folder):
    monkeypatch.setenv("HOME", str(tmp_path))
    for variable in ("APPDATA", "LOCALAPPDATA"):
        monkeypatch.delenv(variable, raising=False)
    (tmp_path / folder).mkdir(parents=True)
    [change] = claude_desktop.plan(Launcher("python", platform=platform)).changes
    assert change.path == tmp_path / folder / "claude_desktop_config.json"


def test_the_users_own_wait_for_servers_in_codex_is_neither_changed_nor_removed(user):
    path = save(user, ".codex/config.toml", "mcp_optional_startup_grace_ms = 500\n")
    user.pageout("install", "codex")
    assert tomllib.loads(path.read_text())["mcp_optional_startup_grace_ms"] == 500
    user.pageout("uninstall", "codex")
    assert path.read_text() == "mcp_optional_startup_grace_ms = 500\n"
