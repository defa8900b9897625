"""`pageout doctor` names the setting that keeps Claude Code from running the mod. No host is needed here."""

import json

import pytest

from support.real_hosts import Sandbox

HOOKS_OFF = {"disableAllHooks": True}
MOD_OFF = {"enabledPlugins": {"pageout@skills-dir": False}}


def doctor(tmp_path, files):
    box = Sandbox(tmp_path)
    box.pageout("install", "claude-code")
    (box.project / ".claude").mkdir()
    for name, settings in files.items():
        (box.project / ".claude" / name).write_text(json.dumps(settings))
    return box.pageout("doctor", check=False)


@pytest.mark.parametrize(("name", "settings"), [("settings.json", HOOKS_OFF), ("settings.local.json", MOD_OFF)])
def test_a_projects_setting_is_named_with_its_file(tmp_path, name, settings):
    done = doctor(tmp_path, {name: settings})
    assert done.returncode == 1
    assert f"project/.claude/{name}" in done.stdout
    assert next(iter(settings)) in done.stdout


def test_a_setting_that_is_overruled_is_no_problem(tmp_path):
    done = doctor(tmp_path, {"settings.json": HOOKS_OFF, "settings.local.json": {"disableAllHooks": False}})
    assert done.returncode == 0
