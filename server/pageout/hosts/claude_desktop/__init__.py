"""Claude Desktop, whose history cannot be reached."""

from pageout.protocols import Host


class ClaudeDesktop(Host):
    # The folder is `/`, the bundle's, or on Windows the app's own, which changes with every update.
    has_project = False


HOST = ClaudeDesktop("claude-desktop")
