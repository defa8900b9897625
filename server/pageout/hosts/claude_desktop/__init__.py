"""Claude Desktop, whose history cannot be reached."""

from pageout.hosts.host import Host

HOST = Host("claude-desktop")
