"""Whatever a user's settings file looks like, an installation adds to it and nothing else, and can be undone."""

import json
import tomllib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pageout.install.documents import SettingsFile
from pageout.install.plan import ListItems, Setting

JSON, TOML = Path("settings.json"), Path("config.toml")
SERVER = {"command": "C:\\Zoë's\\python.exe", "args": ["-m", "pageout"], "env": {"A": "b"}}
CHANGES = [Setting(JSON, ("servers", "pageout"), SERVER), ListItems(JSON, ("allow",), ["ours 1", "ours 2"])]


def edited(path, text, operation, changes):
    file = SettingsFile(path, text)
    for change in changes:
        getattr(file, operation)(change)
    return file.text()


@pytest.mark.parametrize(
    "text",
    [
        '{"a":1}',
        '{"servers":{"x":{"command":"y"}},"allow":["mine"]}',
        '{\n\t"a": 1e+21,\n\t"url": "http://x/*y*/ ,}"\n}\n',
        '// head\n{\n    "a": 1 // why\n}\n// tail\n',
        '{\n  "servers": {\n    // "old": {},\n  },\n  "allow": [\n    "mine", /* last */\n  ],\n}\n',
        '\ufeff{\r\n  "a": "\\ud800 é",\r\n\r\n  "allow": ["mine"]\r\n}\r\n\r\n',
        "{\n  // nothing yet\n}\n",
    ],
)
def test_json_is_restored_byte_for_byte(text):
    installed = edited(JSON, text, "apply", CHANGES)
    assert SettingsFile(JSON, installed).get(("servers", "pageout")) == SERVER
    assert SettingsFile(JSON, installed).get(("allow",))[-2:] == ["ours 1", "ours 2"]
    assert edited(JSON, installed, "apply", CHANGES) == installed
    assert edited(JSON, installed, "revert", CHANGES) == text


@pytest.mark.parametrize(
    "text",
    [
        'model = "x" # why',
        '# head\n[servers.other]\ncommand = "y"\n\n# about features\n[features]\na = true\n',
        '[servers.a]\ncommand = "y"\n\n[features]\na = true\n\n[servers.b]\ncommand = "z"\n',
        '\ufeffmodel = "x"\r\n\r\n[features]\r\na = true\r\n\r\n',
        'servers = { other = { command = "y" } }\n',
        'servers.other.command = "y"\nmodel = "x"\n\n[features]\na = true\n',
        "# only a comment\n",
    ],
)
def test_toml_keeps_its_values_and_every_line(text):
    installed = edited(TOML, text, "apply", CHANGES[:1])
    values = tomllib.loads(text.removeprefix("\ufeff"))
    expected = {**values, "servers": {**values.get("servers", {}), "pageout": SERVER}}
    assert tomllib.loads(installed.removeprefix("\ufeff")) == expected
    assert edited(TOML, installed, "apply", CHANGES[:1]) == installed
    assert edited(TOML, installed, "revert", CHANGES[:1]).split() == text.split()


def test_a_comment_written_below_pageouts_table_outlives_it():
    text = edited(TOML, 'model = "x"\n', "apply", CHANGES[:1]) + "\n# about features\n[features]\na = true\n"
    assert edited(TOML, text, "revert", CHANGES[:1]) == 'model = "x"\n\n# about features\n[features]\na = true\n'


def test_removing_an_item_does_not_pull_the_next_into_a_comment():
    text = '{"allow": ["a", // why\n "ours 1", "b"]}'
    assert SettingsFile(JSON, edited(JSON, text, "revert", CHANGES)).get(("allow",)) == ["a", "b"]


def test_what_the_user_added_to_pageouts_entry_survives_a_new_installation():
    text = json.dumps({"servers": {"pageout": {"command": "old", "env": {"KEY": "mine"}}}})
    server = json.loads(edited(JSON, text, "apply", CHANGES))["servers"]["pageout"]
    assert server == {**SERVER, "env": {"KEY": "mine", "A": "b"}}


GAPS = st.sampled_from(["", " ", "\n", "\n\t", " // note, ]\n", '/* note "} */'])


@st.composite
def jumbled_json(draw):
    """Values, and a text for them with any gaps and comments between the tokens."""

    def text_of(value):
        if not isinstance(value, dict | list):
            return draw(GAPS) + json.dumps(value) + draw(GAPS)
        is_object = isinstance(value, dict)
        members = [f"{text_of(k)}:{text_of(v)}" for k, v in value.items()] if is_object else map(text_of, value)
        trailing = draw(st.sampled_from(["", ","])) if value else ""
        opening, closing = "{}" if is_object else "[]"
        return draw(GAPS) + opening + ",".join(members) + trailing + draw(GAPS) + closing + draw(GAPS)

    words = st.text('a/*",]é', max_size=4)
    optional = {
        "servers": st.dictionaries(st.sampled_from(["x", "pageout", "y"]), st.just({"command": "c"}), min_size=1),
        "allow": st.lists(words | st.just("ours 2"), min_size=1, max_size=3),
    }
    values = draw(st.fixed_dictionaries({"other": words}, optional=optional))
    return values, text_of(values)


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(jumbled_json())
def test_any_layout_keeps_its_values_and_comments(case):
    values, text = case
    servers = {name: server for name, server in values.get("servers", {}).items() if name != "pageout"}
    allowed = [item for item in values.get("allow", []) if item != "ours 2"]

    installed = edited(JSON, text, "apply", CHANGES)
    assert installed.count("note") == text.count("note")
    assert SettingsFile(JSON, installed).get(()) == {
        "other": values["other"],
        "servers": {**servers, "pageout": SERVER},
        "allow": [*allowed, "ours 1", "ours 2"],
    }
    left = SettingsFile(JSON, edited(JSON, installed, "revert", CHANGES))
    assert (left.get(("servers",)) or {}, left.get(("allow",)) or []) == (servers, allowed)
