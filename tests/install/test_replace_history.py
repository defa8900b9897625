"""`pageout install codex --replace-history` and the same for gemini: in, checked by `doctor`, and out again."""

import json
import sys
import tomllib

import pytest

FLAG = "--replace-history"
CONFIGS = {
    "codex": (".codex/config.toml", '# mine\nmodel = "m"\n\n[features]\napps = false # off\n'),
    "gemini": (
        ".gemini/settings.json",
        '{\n  // mine\n  "hooks": {"AfterAgent": [{"hooks": []}]}\n}\n',
    ),
}
LIMIT = "model_auto_compact_token_limit"


def configure(user, host, text=None):
    name, usual = CONFIGS[host]
    path = user.home / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(usual if text is None else text)
    return path


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def problems(user, host):
    report = json.loads(user.pageout("doctor", host, "--json", check=False).stdout)
    return " ".join(report["hosts"][0]["problems"])


@pytest.mark.parametrize("host", CONFIGS)
def test_installing_without_the_flag_or_uninstalling_takes_it_out(user, host):
    config = configure(user, host)
    original = config.read_text()
    assert f"pageout install {host} {FLAG}" in user.pageout("install", host).stdout
    plain = config.read_text()

    user.pageout("install", host, FLAG)
    assert config.read_text() != plain
    assert "already installed" in user.pageout("install", host, FLAG).stdout
    assert problems(user, host) == ""
    user.pageout("install", host)
    assert config.read_text() == plain

    user.pageout("install", host, FLAG)
    user.pageout("uninstall", host)
    assert config.read_text() == original


def test_other_hosts_refuse_the_flag(user):
    refused = user.pageout("install", "cursor", FLAG, check=False)
    assert "only for codex and gemini" in refused.stderr
    assert not list(user.home.iterdir())


@pytest.mark.parametrize("own", ['[mcp_servers.notes]\ncommand = "mine"\n', "[features]\ntoken_budget = true\n"])
def test_the_users_own_notes_server_or_token_budget_is_never_touched(user, own):
    config = configure(user, "codex", own)
    assert "you have set yourself" in user.pageout("install", "codex", FLAG, check=False).stderr
    user.pageout("install", "codex")
    user.pageout("uninstall", "codex")
    assert config.read_text() == own


def test_codexs_limit_follows_pageouts_trigger_unless_it_is_the_users(user):
    config = configure(user, "codex")
    user.pageout("install", "codex", FLAG)
    assert tomllib.loads(config.read_text())[LIMIT] == 108_001
    user.pageout("config", "auto_compact", "false")
    assert f"Run `pageout install codex {FLAG}`" in problems(user, "codex")
    user.pageout("install", "codex", FLAG)
    assert LIMIT not in config.read_text()

    configure(user, "codex", f"{LIMIT} = 150000\n")
    assert "your own" in user.pageout("install", "codex", FLAG).stdout
    user.pageout("uninstall", "codex")
    assert config.read_text() == f"{LIMIT} = 150000\n"


@pytest.mark.parametrize(
    ("host", "old", "new", "problem"),
    [
        ("codex", "required = true", "required = true\nenabled_tools = []", "so new windows are empty"),
        ("codex", "hosts.codex.notes_server", "hosts.codex.notes_server_gone", "New windows would not be filled"),
        ("codex", "enabled = true", "enabled = false", f"pageout install codex {FLAG}"),
        ("gemini", "hook gemini AfterAgent", "hook gemini Other", f"pageout install gemini {FLAG}"),
    ],
)
def test_doctor_finds_a_break_anywhere_on_the_path(user, host, old, new, problem):
    config = configure(user, host)
    user.pageout("install", host, FLAG)
    edit(config, old, new)
    assert problem in problems(user, host)


def test_doctor_reads_the_projects_settings_too(user):
    user.pageout("install", "gemini", FLAG)
    (user.project / ".gemini").mkdir()
    (user.project / ".gemini" / "settings.json").write_text('{"hooksConfig": {"enabled": false}}')
    assert "Hooks are off" in problems(user, "gemini")


def test_uninstalling_leaves_no_token_budget_that_nothing_would_fill(user):
    config = configure(user, "codex")
    user.pageout("install", "codex", FLAG)
    edit(config, "Pageout manages your context.", "My own words.")
    edit(config, sys.executable, "/moved/python")
    user.pageout("uninstall", "codex")
    assert config.read_text() == CONFIGS["codex"][1]
