"""Compile what the server and the hooks import: without bytecode every start takes twice as long."""

import compileall
import subprocess
from importlib.util import find_spec
from pathlib import Path

import pageout
from pageout.error_log import log_error
from pageout.install.launcher import Launcher


def compile_bytecode(launcher: Launcher) -> None:
    """Compile what can be compiled. An installation that is read-only still works."""
    compileall.compile_dir(Path(pageout.__file__).parent, quiet=2)
    sdk = find_spec("mcp")
    if sdk and sdk.cached and Path(sdk.cached).exists():
        return
    # Importing compiles exactly the modules in use, which is a small part of what is installed.
    try:
        subprocess.run([launcher.python, "-E", "-P", "-c", "import pageout.mcp.server, tiktoken"], capture_output=True)
    except OSError as error:
        log_error(error, "background", "bytecode")
