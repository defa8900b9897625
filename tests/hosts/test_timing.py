"""When each real host compacts: in a small window, at a share, after a pause, and not when that is switched off."""

import itertools
import json
import re
import time
from datetime import UTC, datetime, timedelta

import pytest

from pageout import Session
from support import claude_code
from support.chat_route import CHAT_ROUTES
from support.claude_code import CHECKPOINT
from support.gemini_route import GEMINI_ROUTES
from support.hermes import Hermes
from support.opencode_family import Kilo, OpenCode1, OpenCode2
from support.other_hosts import Codex, Gemini
from support.pi import Pi
from support.responses_route import RESPONSES_ROUTES
from support.scenario import RULE, write_logs
from support.scripted_api import Call, Reply, ScriptedApi

pytestmark = pytest.mark.host

URGING = ("Call it unprompted, with no arguments", "call compact when a subtask ends")
FLAG = "--replace-history"


def change_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


class InClaudeCode:
    compact = "mcp__pageout__compact"

    def __init__(self, root, api, window):
        self.host = claude_code.ClaudeCode(root, api)
        self.host.env |= {"ANTHROPIC_MODEL": "local", "CLAUDE_CODE_MAX_CONTEXT_TOKENS": str(window)}

    def read(self, name):
        return Call("Bash", {"command": f"cat {name}"})

    def switch_off(self):
        change_json(self.host.home / ".claude" / "settings.json", autoCompactEnabled=False)

    def say(self, *steps):
        return self.host.say(RULE, *steps).requests


class InHost:
    def say(self, *steps):
        return self.host.say(RULE, *steps)


class InPi(InHost):
    compact = "mcp__pageout__compact"

    def __init__(self, root, api, window):
        self.host = Pi(root, api, window).install()

    def read(self, name):
        return Call("read", {"path": name})

    def switch_off(self):
        change_json(self.host.folder / "settings.json", compaction={"enabled": False})


class InHermes(InHost):
    def __init__(self, root, api, window, model="model"):
        api.aside = lambda request: None if request.body.get("tools") or "summar" in request.text else "A title"
        self.host = Hermes(root, api)
        self.config = self.host.folder / "config.yaml"
        text = self.config.read_text().replace("200000", str(window))
        self.config.write_text(text.replace("default: model", f"default: {model}"))
        self.host.install()

    def read(self, name):
        return Call("read_file", {"path": name})

    def switch_off(self):
        self.config.write_text(self.config.read_text() + "compression:\n  enabled: false\n")


class InOpenCode1(InHost):
    kind = OpenCode1
    compact = "pageout_compact"

    def __init__(self, root, api, window):
        self.host = self.kind(root, api)
        self.host.config.write_text(self.host.config.read_text().replace("200000", str(window)))
        self.host.install()

    def read(self, name):
        return Call(self.host.shell_tool, {"command": f"cat {name}"})

    def switch_off(self):
        self.host.write(self.host.project / f"{self.host.name}.jsonc", '// Mine\n{"compaction": {"auto": false}}')


class InOpenCode2(InOpenCode1):
    kind = OpenCode2


class InKilo(InOpenCode1):
    kind = Kilo

    def switch_off(self):
        self.host.env["KILO_DISABLE_AUTOCOMPACT"] = "1"


class InGemini(InHost):
    compact = "mcp_pageout_compact"

    def __init__(self, root, api, window):
        """Its window is fixed, so its own threshold stands for a small one."""
        self.host = Gemini(root, api).install(FLAG)
        change_json(self.host.config, model={"compressionThreshold": window / 1_048_576})
        self.read = self.host.read

    def switch_off(self):
        change_json(self.host.config, model={"compressionThreshold": 1})


class InCodex(InHost):
    def __init__(self, root, api, window):
        self.host = Codex(root, api)
        self.host.configure("model_provider =", f"model_context_window = {window}\nmodel_provider =")
        self.host.install(FLAG)
        self.read = self.host.read


TELL_THEIR_WINDOW = [InClaudeCode, InPi, InHermes, InOpenCode1, InOpenCode2, InKilo]


@pytest.fixture
def api():
    with ScriptedApi(routes=CHAT_ROUTES | GEMINI_ROUTES | RESPONSES_ROUTES) as running:
        yield running


def reads(place, count):
    """Steps of about 3,500 tokens each."""
    return [Reply(calls=[place.read(name)]) for name in write_logs(place.host.project, count)]


def tokens(request):
    return len(request.text) // 4


def compactions(requests):
    """The request before each, and the one after it."""
    pairs = itertools.pairwise(requests)
    return [(before, after) for before, after in pairs if tokens(after) < tokens(before) and CHECKPOINT in after.text]


def configure(place, **settings):
    for name, value in settings.items():
        place.host.pageout("config", "--project", name, value)


@pytest.mark.parametrize(
    ("kind", "window", "hosts_limit"),
    [
        (InClaudeCode, 80_000, 47_000),
        (InPi, 32_000, 15_616),
        (InHermes, 64_000, 54_400),
        (InOpenCode1, 32_000, 24_000),
        (InOpenCode2, 48_000, 32_000),
        (InKilo, 48_000, 40_000),
        (InGemini, 32_000, 32_000),
        (InCodex, 40_000, 34_200),
    ],
)
def test_a_small_window_compacts_before_the_host_would(tmp_path, api, kind, window, hosts_limit):
    place = kind(tmp_path, api, window)
    requests = place.say(*reads(place, hosts_limit // 3_500 + 2), "Done.")
    before, after = compactions(requests)[0]
    step = tokens(requests[-2]) - tokens(requests[-3])
    assert max(map(tokens, requests)) < hosts_limit
    assert tokens(before) + abs(step) > hosts_limit / 2
    assert RULE in after.text
    assert all(request.body.get("tools") for request in requests)
    assert any(words in requests[-1].text for words in URGING)


def test_codex_ends_a_small_window_in_time_that_install_did_not_know_of(tmp_path, api):
    place = InCodex(tmp_path, api, 900_000)
    place.host.configure("900000", "40000")
    requests = place.say(*reads(place, 12), "Done.")
    assert RULE in compactions(requests)[0][1].text
    assert max(map(tokens, requests)) < 40_000


@pytest.mark.parametrize("kind", [*TELL_THEIR_WINDOW, InGemini])
def test_a_projects_trigger_is_a_share_of_the_hosts_window(tmp_path, api, kind):
    place = kind(tmp_path, api, 200_000)
    place.host.pageout("config", "trigger_tokens", "900k")
    configure(place, trigger_tokens="2%" if kind is InGemini else "10%")
    requests = place.say(*reads(place, 8), "Done.")
    before, _ = compactions(requests)[0]
    assert 13_000 < tokens(before) - tokens(requests[0]) < 26_000


@pytest.mark.parametrize("kind", [*TELL_THEIR_WINDOW, InGemini])
def test_with_the_hosts_switch_off_only_the_agents_call_compacts_and_it_is_not_urged(tmp_path, api, kind):
    place = kind(tmp_path, api, 200_000)
    configure(place, trigger_tokens="8k")
    place.switch_off()
    # Claude Code then compacts when the turn ends, and Hermes cannot: their own tests cover that.
    asks = [Reply(calls=[Call(place.compact)])] if kind not in (InClaudeCode, InHermes) else []
    requests = place.say(*reads(place, 6), *asks, "Done.")
    assert [after for _, after in compactions(requests)] == requests[-1:] * len(asks)
    assert "call it only when the user asks" in requests[-1].text
    assert not any(words in requests[-1].text for words in URGING)
    assert "own automatic compaction is off" in place.host.pageout("status").stdout


def test_with_pageouts_switch_off_hermes_does_not_urge_the_agent(tmp_path, api):
    place = InHermes(tmp_path, api, 200_000)
    configure(place, auto_compact="false")
    assert "call it only when the user asks" in place.say("Done.")[-1].text


@pytest.mark.parametrize("way", ["variable", "setting"])
def test_claude_code_runs_no_compact_command_at_the_trigger_with_its_switch_off(tmp_path, api, way):
    place = InClaudeCode(tmp_path, api, 200_000)
    configure(place, trigger_tokens="8k")
    if way == "variable":
        place.host.env["DISABLE_AUTO_COMPACT"] = "1"
    else:
        change_json(place.host.home / ".claude.json", autoCompactEnabled=False)
    with place.host.window() as window:
        window.say(RULE, *reads(place, 5), "Done.")
        # The host runs a mod's /compact only when it is idle.
        time.sleep(2)
        last = window.say("Go on.", "Gone.").last
    assert CHECKPOINT not in last.text
    assert not any(words in last.text for words in URGING)


def age_pis_log(pi, minutes, kept_warm=False):
    (log,) = (pi.folder / "sessions").rglob("*.jsonl")
    now = datetime.now(UTC)
    then = (now - timedelta(minutes=minutes)).strftime("%Y-%m-%dT%H:%M:%S.000Z")
    text = re.sub(r'(?<="timestamp":")[^"]{24}', then, log.read_text())
    if kept_warm:
        *_, last = lines = list(map(json.loads, text.splitlines()))
        usage = [line["message"]["usage"] for line in lines if "usage" in line.get("message", {})][-1]
        warming = {"type": "usage", "kind": "cache_warm", "id": "warm", "parentId": last["id"], "usage": usage}
        text += json.dumps({**warming, "timestamp": now.isoformat(), "provider": "scripted", "model": "model"}) + "\n"
    log.write_text(text)


def test_pi_compacts_at_a_prompt_once_the_cache_has_expired(tmp_path, api):
    place = InPi(tmp_path, api, 200_000)
    pi = place.host
    configure(place, trigger_tokens="90k", budget_tokens="6k")
    place.say(*reads(place, 6), "Done.")
    for minutes, kept_warm in ((4, False), (6, True)):
        age_pis_log(pi, minutes, kept_warm)
        (before,) = pi.say("Still there?", "Yes.", flags=["-c"])
        assert CHECKPOINT not in before.text
    age_pis_log(pi, 6)
    (after,) = pi.say("Go on.", "Going.", flags=["-c"])
    assert compactions([before, after])
    assert all(words in after.text for words in (RULE, "Go on."))
    (later,) = pi.say("And on.", "Gone.", flags=["-c"])
    assert later.body["messages"][0] == after.body["messages"][0]
    assert tokens(later) < tokens(after) + 100


@pytest.mark.parametrize("marks_the_cache", [True, False])
def test_hermes_compacts_after_a_pause_only_if_its_request_shows_the_lifetime(tmp_path, api, marks_the_cache):
    place = InHermes(tmp_path, api, 200_000, model="claude-sonnet-5-5")
    if marks_the_cache:
        # Hermes marks the cache only for some providers, and knows this one by a word in its address.
        place.config.write_text(place.config.read_text().replace("/v1", "/nousresearch/v1"))
    configure(place, trigger_tokens="90k", budget_tokens="6k")
    before = place.say(*reads(place, 6), "Done.")[-1]
    assert ("cache_control" in before.text) is marks_the_cache
    (info,) = Session(home=place.host.store).sessions()
    session = Session(info.name, home=place.host.store)
    for minutes, is_free in ((4, False), (6, marks_the_cache)):
        session.remember("last request", {**session.recall("last request"), "at": time.time() - minutes * 60})
        (after,) = place.host.say("Go on.", "Going.", resume=True)
        assert bool(compactions([before, after])) is is_free


@pytest.mark.parametrize(("minutes", "is_free"), [(4, False), (6, True)])
def test_opencode_2_compacts_once_the_cache_that_its_request_marked_has_expired(tmp_path, api, minutes, is_free):
    place = InOpenCode2(tmp_path, api, 200_000)
    # By Pageout's clock, each request is then this old.
    slow_clock = f"const now = Date.now\nDate.now = () => now() - {minutes * 60_000}\n"
    plugin = place.host.config.parent / "plugins" / "clock.js"
    place.host.write(plugin, slow_clock + 'export default { id: "clock", setup() {} }')
    configure(place, trigger_tokens="90k", budget_tokens="8k")
    assert bool(compactions(place.say(*reads(place, 5), "Done."))) is is_free


@pytest.mark.parametrize("kind", [InOpenCode1, InKilo])
def test_opencode_1_compacts_after_a_pause_only_if_the_user_states_the_lifetime(tmp_path, api, kind):
    place = kind(tmp_path, api, 200_000)
    configure(place, trigger_tokens="90k", budget_tokens="6k")
    place.say(*reads(place, 6), "Done.")
    (before,) = place.host.say("Still there?", "Yes.", resume=place.host.session)
    assert CHECKPOINT not in before.text
    configure(place, cache_seconds="1")
    time.sleep(1)
    (after,) = place.host.say("Go on.", "Going.", resume=place.host.session)
    assert compactions([before, after])
