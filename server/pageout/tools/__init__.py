"""The five tools as a model calls them, through MCP or in a loop."""
