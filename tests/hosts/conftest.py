import pytest

from support.real_hosts import Sandbox


@pytest.fixture
def user(tmp_path):
    """With spaces, a quote and non-ASCII in every path."""
    return Sandbox(tmp_path / "Zoë's café")
