"""Cursor, whose history cannot be reached."""

from pageout.protocols import Host

HOST = Host("cursor")
