"""The bundle's entry point. Claude Desktop has installed the project beside it with uv."""

import runpy
import sys

sys.argv[1:] = ["serve", "--host", "claude-desktop"]
runpy.run_module("pageout", run_name="__main__")
