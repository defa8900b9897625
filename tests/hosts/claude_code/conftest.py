import pytest

from support.claude_code import ClaudeCode
from support.scripted_api import ScriptedApi


@pytest.fixture
def claude(tmp_path):
    with ScriptedApi() as api:
        yield ClaudeCode(tmp_path / "two wörds", api)
