"""What macOS and Windows need, with their documented behaviour put in place of this system's."""

import errno
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import platformdirs
import pytest

from pageout import files, settings
from pageout.install.doctor import store_problems
from pageout.stores.local import index
from support.histories import assistant, user

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="stands in for the other systems")
F_FULLFSYNC = 51


@pytest.mark.parametrize("is_supported", [True, False])
def test_macos_flushes_the_drives_cache(work, own_store, monkeypatch, is_supported):
    import fcntl

    full, plain = set(), set()

    def control(descriptor, command):
        assert command == F_FULLFSYNC
        if not is_supported:
            raise OSError(errno.ENOTSUP, "Operation not supported")
        full.add(os.fstat(descriptor).st_ino)

    monkeypatch.setattr(files, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", F_FULLFSYNC, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", control)
    monkeypatch.setattr(os, "fsync", lambda descriptor: plain.add(os.fstat(descriptor).st_ino))
    work.compact([user("One.")])
    archive = next(own_store.glob("transcripts/*.jsonl"))
    assert {archive.stat().st_ino, archive.parent.stat().st_ino} <= (full if is_supported else plain)


def test_windows_holds_no_index_open_and_waits_for_others_to_close_it(work, own_store, monkeypatch):
    refused = set()

    def refusing_once(change):
        def refuse_or_change(path, *arguments, **options):
            if path.suffix in (".sqlite", ".partial") and path.exists() and path not in refused:
                refused.add(path)
                raise PermissionError(errno.EACCES, "The file is being used by another process")
            return change(path, *arguments, **options)

        return refuse_or_change

    monkeypatch.setattr(files, "sys", SimpleNamespace(platform="win32"))
    work.compact([user("One.")])
    assert [link for link in Path("/proc/self/fd").iterdir() if link.resolve().parent == own_store] == []
    index.index_path(own_store).write_bytes(b"not a database" * 1_000)
    monkeypatch.setattr(Path, "unlink", refusing_once(Path.unlink))
    monkeypatch.setattr(Path, "replace", refusing_once(Path.replace))
    work.compact([user("One."), assistant("Two, and a heron.")])
    work.forget_text("heron")
    assert work.export() == [user("One."), assistant("Two, and a [forgotten].")]
    assert {path.suffix for path in refused} == {".sqlite", ".partial"}


@pytest.fixture
def app_data(tmp_path, monkeypatch):
    folder = tmp_path / "AppData" / "Local"
    monkeypatch.delenv("PAGEOUT_HOME")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("LOCALAPPDATA", str(folder))
    monkeypatch.setattr(settings, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(platformdirs, "user_data_path", lambda name, **_: folder / name)
    return folder


def test_windows_puts_a_new_store_where_packaged_apps_share_it(app_data, tmp_path):
    assert settings.default_home() == tmp_path / ".pageout"
    assert store_problems([]) == []
    assert not settings.default_home().exists()


def test_an_earlier_windows_store_is_still_used_and_doctor_names_its_hidden_part(app_data, tmp_path):
    hidden = app_data / "Packages" / "Claude_pzs8sxrjxfjjc" / "LocalCache" / "Local" / "pageout"
    hidden.mkdir(parents=True)
    (app_data / "pageout").mkdir()
    assert settings.default_home() == app_data / "pageout"
    on_hidden, on_moving = store_problems([])
    assert str(hidden) in on_hidden
    assert str(tmp_path / ".pageout") in on_moving
