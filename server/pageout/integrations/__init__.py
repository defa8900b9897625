"""Pageout in agent frameworks, one file each. A framework is an extra, and only its own file imports it."""
