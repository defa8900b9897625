"""The five tools, and the MCP server that offers them."""
