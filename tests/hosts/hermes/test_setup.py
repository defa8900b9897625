"""`pageout install hermes` on the shapes that a config.yaml can have."""

import json
import sys

import pytest
import yaml

from support.real_hosts import as_json


def config_with(user, text, folder=".hermes"):
    path = user.home / folder / "config.yaml"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
    return path


def diagnosis(user):
    return as_json(user.pageout("doctor", "hermes", "--json", check=False))["hosts"][0]


@pytest.mark.parametrize(
    "text",
    [
        "# Only a comment\n",
        "context:\n  engine: compressor  # the default\n\n# Mine\nplugins:\n  enabled:\n  - mine\n  # - old\nz: 1\n",
        "plugins:\n    enabled:\n        - mine  # é\n    disabled: []\nprompt: |\n  Be brief.\n\n# The end\n",
        "plugins: {enabled: [mine]}\ncontext: {other: 1}\n",
    ],
)
def test_uninstalling_gives_back_the_very_text(user, text):
    config = config_with(user, text)
    assert diagnosis(user)["status"] == "not installed"
    user.pageout("install", "hermes")
    installed = yaml.safe_load(config.read_text("utf-8"))
    assert installed["context"]["engine"] == installed["plugins"]["enabled"][-1] == "pageout"
    assert as_json(user.pageout("install", "hermes", "--json"))["files"] == []
    user.pageout("uninstall", "hermes")
    assert config.read_text("utf-8") == text
    assert not (config.parent / "plugins" / "pageout").exists()


@pytest.mark.parametrize("text", ["plugins:\ncontext:\n  engine:\n", "plugins:\n  enabled: [] # none yet", "{}\n"])
def test_empty_settings_are_filled(user, text):
    config = config_with(user, text)
    user.pageout("install", "hermes")
    assert yaml.safe_load(config.read_text()) == {"plugins": {"enabled": ["pageout"]}, "context": {"engine": "pageout"}}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("model:\n  api_key: hunter2: x\n", "not valid YAML at line 2"),
        ("mine: &shared [a]\nplugins:\n  enabled: *shared\n", "cannot be edited safely"),
        ("plugins:\n  enabled: mine\n", "`plugins.enabled` should be a list"),
    ],
)
def test_a_file_that_cannot_be_edited_is_refused_and_not_quoted(user, text, cause):
    config = config_with(user, text)
    refusal = user.pageout("install", "hermes", check=False).stderr
    assert cause in refusal
    assert "hunter2" not in refusal
    assert list(config.parent.iterdir()) == [config]
    assert config.read_text() == text


def test_another_engine_stays_chosen(user):
    config = config_with(user, "context:\n  engine: lcm\n")
    assert "chooses 'lcm'" in user.pageout("install", "hermes").stdout
    assert config.read_text() == "context:\n  engine: lcm\n"
    assert "chooses 'lcm'" in diagnosis(user)["problems"][0]

    config.write_text("")
    user.pageout("install", "hermes")
    config.write_text(config.read_text().replace("engine: pageout", "engine: lcm"))
    user.pageout("uninstall", "hermes")
    assert config.read_text() == "context:\n  engine: lcm\n"


def test_the_active_profile_gets_the_plugin_and_keeps_its_store(user):
    config = config_with(user, "compression:\n  enabled: false\n", ".hermes/profiles/work")
    (user.home / ".hermes" / "active_profile").write_text("work\n")
    user.pageout("install", "hermes")
    del user.env["PAGEOUT_HOME"]
    [problem] = diagnosis(user)["problems"]
    assert "`compression.enabled` is off" in problem

    setup = config.parent / "plugins" / "pageout" / "setup.json"
    assert json.loads(setup.read_text("utf-8"))["pageout"]["env"] == {"PAGEOUT_HOME": str(user.store)}
    setup.write_text(setup.read_text("utf-8").replace(sys.executable, "/moved/python"), "utf-8")
    assert "The engine cannot run Pageout (/moved/python)" in diagnosis(user)["problems"][-1]


def test_uninstalling_removes_the_bytecode_that_hermes_made(user):
    user.pageout("install", "hermes")
    plugin = user.home / ".hermes" / "plugins" / "pageout"
    user.run([sys.executable, "-m", "compileall", str(plugin)])
    user.pageout("uninstall", "hermes")
    assert not plugin.exists()
