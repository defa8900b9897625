"""The settings in docs/settings.md: their defaults, and which source wins."""

from support.real_hosts import as_json


def test_the_defaults_are_the_documented_ones(shell):
    documented = {
        "trigger_tokens": 96_000,
        "budget_tokens": 17_000,
        "auto_compact": True,
        "cache_read_price": 0.1,
        "cache_write_price": 1.25,
        "summariser": False,
        "summariser_model": "claude-haiku-5-5",
        "summariser_base_url": "",
        "summariser_input_tokens": 60_000,
        "summariser_timeout": 20.0,
    }
    shown = as_json(shell.pageout("config", "--json"))
    assert {name: shown[name] for name in documented} == documented


def test_a_variable_overrides_the_file(shell):
    shell.pageout("config", "trigger_tokens", "50000")
    assert shell.pageout("config", "trigger_tokens").stdout == "50000\n"
    shell.env["PAGEOUT_TRIGGER_TOKENS"] = "70000"
    assert shell.pageout("config", "trigger_tokens").stdout == "70000\n"


def test_a_running_server_reads_the_settings_at_every_call(server, shell, history):
    assert server.compact(history, session="work")["status"] == "unchanged"
    shell.pageout("config", "budget_tokens", "3000")
    shell.pageout("config", "trigger_tokens", "9000")
    assert server.compact(history, session="work")["tokens_after"] <= 3_000
