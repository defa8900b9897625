"""`pageout serve --http`: take the address, and serve on it."""

import os
import re
import socket
from typing import NoReturn

import uvicorn

from pageout.errors import BadInput
from pageout.mcp.server import warm_up
from pageout.mcp.service.app import build_app
from pageout.mcp.service.shutdown import StoppingServer, flush_and_exit
from pageout.monitoring.exporting import start_exporting
from pageout.monitoring.health import Health
from pageout.monitoring.json_logs import log_as_json, log_event
from pageout.settings import load_settings
from pageout.stores import open_tenants

_ADDRESS = re.compile(r"(?:\[(?P<ipv6>[^\[\]]+)\]|(?P<host>[\w.-]+)):(?P<port>\d{1,5})", re.ASCII)
_HIGHEST_PORT = 65_535
# Longer than proxies keep an idle connection, so that none sends a request on one that is just being closed.
_KEEP_ALIVE_SECONDS = 75


def serve_http(address: str, drain_seconds: int, grace_seconds: int) -> NoReturn:
    """Serve until a signal ends it. The settings are read once."""
    log_as_json()
    settings = load_settings()
    tenants = open_tenants(settings)
    health = Health(tenants.check)
    config = uvicorn.Config(
        build_app(tenants, settings, health),
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_lame_duck=drain_seconds,
        timeout_graceful_shutdown=grace_seconds,
    )
    flushes = start_exporting()
    with listen(address) as listener:
        server = StoppingServer(config, health)
        warm_up()
        log_event("serving", url=f"{url_of(listener)}/mcp")
        server.run([listener])
    flush_and_exit([*flushes, tenants.close])


def listen(address: str) -> socket.socket:
    host, port = _parse(address)
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        # Of a name with both kinds of address, such as localhost, IPv4 is the one that every client tries.
        family, _, _, _, place = min(found, key=lambda candidate: candidate[0] != socket.AF_INET)
        listener = socket.create_server(place, family=family)
    except (socket.gaierror, UnicodeError) as error:
        raise BadInput(f"Cannot listen on {address}: {host} is no known host ({error}).") from None
    except OSError as error:
        raise BadInput(f"Cannot listen on {address}: {os.strerror(error.errno or 0)}. Give another address.") from None
    # asyncio sets this only on sockets that it made. Without it, each reply waits for a delayed acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _parse(address: str) -> tuple[str, int]:
    parts = _ADDRESS.fullmatch(address)
    if not parts or int(parts["port"]) > _HIGHEST_PORT:
        raise BadInput(
            f"--http takes HOST:PORT, such as 127.0.0.1:8750 or [::1]:8750, not {address!r}. Port 0 picks a free one."
        )
    return parts["ipv6"] or parts["host"], int(parts["port"])


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    if listener.family == socket.AF_INET6:
        host = f"[{host}]"
    return f"http://{host}:{port}"
