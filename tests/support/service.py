"""A real `pageout serve --http`, and a bare client that shares no code with the SDK."""

import http.client
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch
from urllib.parse import urlsplit

from pageout import Session
from pageout.mcp.service.tokens import create_token
from pageout.settings import load_settings
from pageout.stores import open_tenants
from support.stdio import Server, ToolFailed

PAGEOUT = [sys.executable, "-m", "pageout"]
_START_SECONDS = 120


def environment(store, env=None):
    return {"PATH": os.defpath, "HOME": str(Path(store).parent), "PAGEOUT_HOME": str(store), **(env or {})}


class Service:
    """`env` adds to an empty environment, such as PAGEOUT_STORE. All that the server prints is in `output()`."""

    def __init__(self, store, env=None, address="127.0.0.1:0", command=PAGEOUT, options=()):
        self.env = environment(store, env)
        self._output = tempfile.NamedTemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            [*command, "serve", "--http", address, *options],
            env=self.env,
            cwd=self.env["HOME"],
            stdin=subprocess.DEVNULL,
            stdout=self._output,
            stderr=self._output,
        )
        self.url = self._wait_for_url()
        self.address = urlsplit(self.url).netloc

    def _wait_for_url(self):
        deadline = time.monotonic() + _START_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            found = re.search(r"http://\S+/mcp", self.output())
            if found:
                return found[0]
            time.sleep(0.05)
        output = self.output()
        self.__exit__()
        raise AssertionError(f"The service did not start: {output}")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self._output.close()
        if "tenants" in vars(self):
            self.tenants.close()

    def output(self):
        return Path(self._output.name).read_text()

    def stop(self):
        """End it as an operator does. Gives its log, a dict for each line."""
        self.process.terminate()
        assert self.process.wait(_START_SECONDS) == 0
        return self.log()

    def log(self):
        return [json.loads(line) for line in self.output().splitlines()]

    def pageout(self, *arguments, **env):
        """The standard output of a command with the service's settings."""
        done = subprocess.run([*PAGEOUT, *arguments], env=self.env | env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    @cached_property
    def tenants(self):
        """The service's `Tenants`, opened in this process."""
        with patch.dict(os.environ, self.env):
            return open_tenants(load_settings())

    def token(self, tenant, confined=False):
        return create_token(self.tenants, tenant, confined)

    def session(self, tenant, name=None, **options):
        """A tenant's session, through the Python API."""
        return Session(name, store=self.tenants.store(tenant), **options)

    def client(self, token, **headers):
        """A header's name has underscores for its hyphens."""
        return Client(self.address, token, {name.replace("_", "-"): value for name, value in headers.items()})

    def get(self, path):
        return exchange(self.address, "GET", path)


class Response(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self):
        return json.loads(self.body)


class Refused(ToolFailed):
    """An HTTP status other than 200."""

    def __init__(self, response):
        super().__init__(f"{response.status}: {response.body.decode()}")
        self.status, self.headers = response.status, response.headers


def exchange(address, method, path, body=None, headers=None):
    connection = http.client.HTTPConnection(address, timeout=_START_SECONDS)
    try:
        connection.request(method, path, body, headers or {})
        response = connection.getresponse()
        return Response(response.status, response.headers, response.read())
    finally:
        connection.close()


class Client:
    """It has the `request`, `call`, `text` and `compact` of the client for standard input. Threads may share it."""

    call, text, compact = Server.call, Server.text, Server.compact

    def __init__(self, address, token, headers=None):
        self.address = address
        self.headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
        self.headers |= {"MCP-Protocol-Version": "2025-11-25", **(headers or {})}
        if token:
            self.headers["Authorization"] = f"Bearer {token}"

    def post(self, body):
        return exchange(self.address, "POST", "/mcp", body, self.headers)

    def request(self, method, params=None):
        response = self.post(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}}))
        if response.status != 200:
            raise Refused(response)
        reply = response.json()
        if "error" in reply:
            raise ToolFailed(reply["error"]["message"])
        return reply["result"]
