"""Cursor, whose history cannot be reached."""

from pageout.hosts.host import Host

HOST = Host("cursor")
