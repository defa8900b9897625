"""`doctor` does not say ok when nothing would be freed."""

import json
import os

import pytest


def problems(user, host):
    [found] = json.loads(user.pageout("doctor", host, "--json", check=False).stdout)["hosts"]
    assert (found["status"] == "ok") == (not found["problems"])
    return " ".join(found["problems"])


def put_on_path(user, version):
    program = user.home / "opencode"
    program.write_text(f"#!/bin/sh\necho {version}\n")
    program.chmod(0o755)
    user.env["PATH"] = os.pathsep.join([str(user.home), os.defpath])


def test_a_plugin_that_opencode_2_cannot_load_or_is_told_not_to_is_named(user):
    user.pageout("install", "opencode")
    put_on_path(user, "opencode v2.2.5")
    (user.project / "opencode.json").write_text('{"plugins": ["-*", "pageout"]}')
    assert not problems(user, "opencode")

    (user.project / "opencode.json").write_text('{"plugins": ["pageout", "-page*"]}')
    (user.home / ".config/opencode/plugins/pageout.js").write_text("export const Pageout = async () => ({})")
    found = problems(user, "opencode")
    assert "pageout.js does not match this installation of Pageout. Run `pageout install opencode`." in found
    assert f'"plugins" in {user.project / "opencode.json"} turns' in found


@pytest.mark.parametrize(("version", "fix"), [("1.2.27", "opencode upgrade"), ("opencode v3.0.1", "Upgrade Pageout")])
def test_a_version_that_the_plugin_is_not_written_for_is_named(user, version, fix):
    user.pageout("install", "opencode")
    put_on_path(user, version)
    assert fix in problems(user, "opencode")


def test_kilo_is_checked_under_its_own_names(user):
    user.pageout("install", "kilo")
    user.env |= {"KILO_PURE": "1"}
    (user.project / ".kilo").mkdir()
    (user.project / ".kilo/kilo.jsonc").write_text('{"mcp": {"pageout": {"enabled": false}}}')
    found = problems(user, "kilo")
    assert "KILO_PURE is set" in found
    assert f"switched off in {user.project / '.kilo/kilo.jsonc'}" in found
