"""Pageout as a service: the MCP server over HTTP, for tenants. `app.py` shows the way of a request."""
