import pytest


@pytest.fixture(autouse=True)
def _own_store(tmp_path, monkeypatch):
    monkeypatch.setenv("PAGEOUT_HOME", str(tmp_path / "store"))
