"""The floor over HTTP: a bare `mcp` tool that commits one row to PostgreSQL, and returns its messages."""

import json
import os
import sys
from typing import Any

import psycopg
import uvicorn
from mcp.server.mcpserver import MCPServer
from mcp_types import CallToolResult, TextContent

from pageout.mcp.service.listening import listen, url_of

server = MCPServer("floor", log_level="WARNING")
db = psycopg.connect(os.environ["PAGEOUT_STORE"], autocommit=True)
db.execute("create table appended (messages text)")


@server.tool()
def echo_and_append(messages: list[dict[str, Any]]) -> CallToolResult:
    db.execute("insert into appended values (%s)", [json.dumps(messages[-2:])])
    return CallToolResult(content=[TextContent(type="text", text="ok")], structured_content={"messages": messages})


app = server.streamable_http_app(stateless_http=True, json_response=True)
listener = listen("127.0.0.1:0")
print(url_of(listener), file=sys.stderr, flush=True)
uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_keep_alive=600)).run([listener])
