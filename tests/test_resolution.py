"""Pageout's requirements, resolved beside those of the packages that it is installed with."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

PYPROJECT = Path(__file__).parents[1] / "pyproject.toml"
# These need a package index.
pytestmark = pytest.mark.slow


def resolve(*arguments, requirement=""):
    """Each package's version."""
    command = [sys.executable, "-m", "uv", "pip", "compile", "--python-version", "3.11", "-", *map(str, arguments)]
    done = subprocess.run(command, input=requirement, capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stderr
    return dict(re.findall(r"^([\w.-]+)==(\S+)", done.stdout, re.MULTILINE))


@pytest.mark.parametrize("requirement", ["strands-agents", "litellm[proxy]"])
def test_a_neighbour_is_not_downgraded(requirement):
    name = requirement.partition("[")[0]
    assert resolve(PYPROJECT, requirement=requirement)[name] == resolve(requirement=requirement)[name]


@pytest.mark.parametrize(
    ("requirement", "companions"),
    [
        # Up to 1.15.53, CrewAI needs `mcp` 1.
        ("crewai>=1.15.56", ["crewai-cli"]),
        ("litellm[proxy]>=1.115.1", ["litellm-proxy", "litellm-proxy-extras", "litellm-enterprise"]),
    ],
)
def test_a_neighbours_newest_release_fits(tmp_path, requirement, companions):
    """Without the companions that it pins exactly, which an index may not have yet."""
    excluded = tmp_path / "excluded.txt"
    excluded.write_text("\n".join(companions))
    assert resolve(PYPROJECT, "--excludes", excluded, requirement=requirement)["mcp"].startswith("2.")


def test_every_requirement_has_a_wheel_for_intel_macs():
    assert "cryptography" in resolve(PYPROJECT, "--python-platform", "x86_64-apple-darwin", "--only-binary", ":all:")
