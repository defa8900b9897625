"""`pageout config`."""

from pageout import Session


def test_config_changes_a_setting_and_keeps_the_users_comments(shell, own_store, history):
    own_store.mkdir()
    (own_store / "config.toml").write_bytes(b"\xef\xbb\xbf# mine\r\nbudget_tokens = 3000\r\n")
    shell.pageout("config", "trigger_tokens", "9000")
    assert "# mine" in (own_store / "config.toml").read_text()
    assert Session().compact(history).tokens_after <= 3_000
    assert shell.pageout("config", "trigger_tokens", "--unset").stdout == "96000\n"
