"""The real Hermes Agent, configured as a user would have it, but for the model's address."""

import json
import time

import pytest
import yaml

from support.other_hosts import RealHost
from support.real_hosts import MODULES, Sandbox

_PROGRAM = MODULES / ".hermes" / "bin" / "hermes"


class Hermes(RealHost):
    name = "hermes"

    def __init__(self, root, api, **settings):
        if not _PROGRAM.exists():
            pytest.skip("Hermes is missing: run tests/hosts/install")
        self.command, self.api = [str(_PROGRAM)], api
        # Whatever Hermes would fetch goes to the scripted API, which refuses it.
        Sandbox.__init__(self, root / "Zoë's café", HTTPS_PROXY=api.url, HTTP_PROXY=api.url, NO_PROXY="127.0.0.1")
        self.folder = self.home / ".hermes"
        model = {"provider": "custom", "default": "model", "base_url": f"{api.url}/v1", "api_key": "dummy"}
        config = {
            "model": {**model, "context_length": 200_000},
            "security": {"tirith_enabled": False, "allow_lazy_installs": False},
            "model_catalog": {"enabled": False},
            "platform_toolsets": {"cli": ["file", "todo", "delegation"]},
            **settings,
        }
        self.write(self.folder / "config.yaml", yaml.safe_dump(config))
        # As after a start online, so that Hermes looks for no update and no list of models.
        self.write(self.folder / ".update_check", json.dumps({"ts": time.time(), "behind": 0, "ver": "0.19.0"}))
        self.write(self.folder / "models_dev_cache.json", json.dumps({"scripted": {"models": {}}}))

    def say(self, prompt, *steps, resume=False):
        again = ["-c"] if resume else []
        return self.converse(["chat", "-Q", "-q", prompt, *again], steps)
