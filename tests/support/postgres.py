"""A real PostgreSQL from Debian's package, on loopback, in a temporary folder."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

PASSWORD = "heron-9271-kept-secret"
"""Of the role `pageout`, which owns each test's database and is no superuser."""

STORES = ["local", pytest.param("postgres", marks=pytest.mark.host)]
"""The parameters of a fixture that gives each store in turn."""

_TIMEOUT = 120
# PostgreSQL refuses to run as root. Debian's package makes this account.
_ACCOUNT = "postgres"
_HBA = "host all postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"


def url_of(request):
    """The setting `store` for a fixture whose parameters are `STORES`."""
    if request.param == "local":
        return ""
    return request.getfixturevalue("postgres_url")


def _programs():
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    if not found:
        pytest.skip("PostgreSQL is missing: install Debian's package postgresql")
    return found[-1].parent


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Postgres:
    """`with Postgres() as server: url = server.new_database()`. Keywords are settings of postgresql.conf."""

    def __init__(self, **settings):
        self._programs = _programs()
        self._settings = settings
        self._numbers = itertools.count(1)
        self._user = _ACCOUNT if os.geteuid() == 0 else None
        self.port = free_port()

    def __enter__(self):
        # Not under pytest's folder, which another account cannot enter.
        self.folder = Path(tempfile.mkdtemp(prefix="pageout-postgres-"))
        if self._user:
            shutil.chown(self.folder, self._user)
        self.data = self.folder / "data"
        self._run("initdb", "--no-sync", "--username=postgres", "--encoding=UTF8", "--locale=C.UTF-8")
        (self.data / "pg_hba.conf").write_text(_HBA)
        settings = {"listen_addresses": "127.0.0.1", "port": self.port, "unix_socket_directories": ""}
        with (self.data / "postgresql.conf").open("a") as file:
            for name, value in (settings | self._settings).items():
                file.write(f"{name} = '{value}'\n")
        self.start()
        self.as_superuser(f"create role pageout login password '{PASSWORD}'")
        return self

    def __exit__(self, *_):
        if self.is_running:
            self.stop("immediate")
        shutil.rmtree(self.folder)

    @property
    def is_running(self):
        return (self.data / "postmaster.pid").exists()

    def start(self):
        self._run("pg_ctl", "start", "--wait", "--log", self.folder / "log")

    def stop(self, mode="fast"):
        """The mode "immediate" is a crash: the next start recovers from the write-ahead log."""
        self._run("pg_ctl", "stop", "--wait", "--mode", mode)

    def restart(self, mode="fast"):
        self.stop(mode)
        self.start()

    def new_database(self, options=""):
        """The URL of an empty database."""
        name = f"test_{next(self._numbers)}"
        self.as_superuser(f"create database {name} owner pageout {options}")
        return f"postgresql://pageout:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def drop_database(self, url):
        self.as_superuser(f"drop database {url.rpartition('/')[2]} with (force)")

    def as_superuser(self, statement, database="postgres"):
        """The rows of one statement."""
        return query(f"postgresql://postgres@127.0.0.1:{self.port}/{database}", statement)

    def _run(self, program, *arguments):
        done = subprocess.run(
            [self._programs / program, *arguments],
            env={"PGDATA": str(self.data)},
            cwd=self.folder,
            user=self._user,
            capture_output=True,
            text=True,
            timeout=_TIMEOUT,
        )
        assert done.returncode == 0, f"{program} failed\n{done.stdout}\n{done.stderr}"


def query(url, statement, values=None):
    """The rows of one statement, on a connection of its own."""
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement, values)
        return cursor.fetchall() if cursor.description else []
