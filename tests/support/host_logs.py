"""Small logs in each host's own shape, and what the archive makes of them."""

import json
import sqlite3
from contextlib import closing

from pageout.hosts.readers import logs_in
from pageout.logs.log import Cursor
from pageout.session import Session


def as_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def append(path, *records):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.write(as_lines(records))
    return path


def save(path, document):
    path.write_text(json.dumps(document, indent=1))
    return path


def catch_up(path, session="s"):
    return Session(session).catch_up(logs_in(path)[0])


def history(path, session="s"):
    """The session's current branch after a catch-up, one short string for each block."""
    catch_up(path, session)
    return exported(session)


def exported(session):
    return [line for message in Session(session).export("anthropic") for line in _lines(message)]


def _lines(message):
    content = message["content"]
    for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
        if block["type"] == "tool_use":
            yield f"call {block['id']}: {block['name']} {json.dumps(block['input'])}"
        elif block["type"] == "tool_result":
            yield f"{'error' if block.get('is_error') else 'result'} {block['tool_use_id']}: {block['content']}"
        else:
            yield f"{message['role']}: {block.get('text', block['type'])}"


def texts(path, kind):
    rows = logs_in(path)[0].rows(Cursor())
    return [entry.text for row in rows for entry in row.entries if entry.kind == kind]


def codex_header(thread="thread-1", **fields):
    return {"type": "session_meta", "payload": {"id": thread, "cwd": "/srv/app", **fields}}


def codex_item(kind, **fields):
    return {"type": "response_item", "payload": {"type": kind, **fields}}


def codex_says(role, *words, origins=None):
    content = [{"type": "output_text" if role == "assistant" else "input_text", "text": text} for text in words]
    marks = {"internal_chat_message_metadata_passthrough": {"content_item_kinds": origins}} if origins else {}
    return codex_item("message", role=role, content=content, **marks)


def opencode_message(name, role, *parts, **info):
    parts = [{"type": "text", "text": part, "time": {"end": 1}} if isinstance(part, str) else part for part in parts]
    return {"info": {"id": name, "role": role, "time": {"completed": 1}, **info}, "parts": parts}


def opencode_tool(call_id, status="completed", **state):
    return {"type": "tool", "tool": "bash", "callID": call_id, "state": {"status": status, "input": {}, **state}}


def opencode_store(path, sessions, revert=None):
    """Create the store, or replace what it holds."""
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript("""
            drop table if exists session; drop table if exists message; drop table if exists part;
            create table session (id, directory, revert, time_created);
            create table message (id, session_id, time_created, data);
            create table part (id, message_id, data);
        """)
        for session, messages in sessions.items():
            database.execute("insert into session values (?, '/srv/app', ?, 1)", [session, json.dumps(revert)])
            for time, message in enumerate(messages):
                name = message["info"]["id"]
                database.execute(
                    "insert into message values (?,?,?,?)", [name, session, time, json.dumps(message["info"])]
                )
                parts = [(index, name, json.dumps(part)) for index, part in enumerate(message["parts"])]
                database.executemany("insert into part values (?, ?, ?)", parts)
    return path


GEMINI_HEADER = {"sessionId": "gemini-1", "projectHash": "0a1b"}


def gemini_user(name, *parts, **fields):
    content = [{"text": part} if isinstance(part, str) else part for part in parts]
    return {"id": name, "type": "user", "content": content, **fields}


def gemini_reply(name, text, *calls, **fields):
    return {"id": name, "type": "gemini", "content": text, "model": "gemini-3", "toolCalls": list(calls), **fields}


def gemini_response(call_id, **response):
    return {"functionResponse": {"id": call_id, "name": "shell", "response": response}}


def gemini_call(call_id, **response):
    return {
        "id": call_id,
        "name": "shell",
        "args": {},
        "result": [gemini_response(call_id, **response)] if response else None,
    }


PI_HEADER = {"type": "session", "id": "pi-1", "cwd": "/srv/app"}


def pi_says(role, content=None, link=None, **fields):
    tree = {"id": link[0], "parentId": link[1]} if link else {}
    return {"type": "message", **tree, "message": {"role": role, "content": content, **fields}}


def chat_message(name, sender, *blocks, **fields):
    content = [{"type": "text", "text": block} if isinstance(block, str) else block for block in blocks]
    return {"uuid": name, "sender": sender, "text": "", "content": content, **fields}


def chat(name, *messages):
    return {"uuid": name, "name": "A chat", "chat_messages": list(messages)}


ASK, ANSWER = "List the café's files", "Only a.txt"
EXPECTED = [f"user: {ASK}", "call c1: bash {}", "result c1: a.txt", f"assistant: {ANSWER}"]
_USE = {"type": "tool_use", "id": "c1", "name": "bash", "input": {}}
_RESULT = {"type": "tool_result", "tool_use_id": "c1", "content": "a.txt"}
_ANTHROPIC = [
    {"role": "user", "content": ASK},
    {"role": "assistant", "content": [_USE]},
    {"role": "user", "content": [_RESULT]},
    {"role": "assistant", "content": ANSWER},
]
_CHAT = [
    _ANTHROPIC[0],
    {"role": "assistant", "tool_calls": [{"id": "c1", "function": {"name": "bash", "arguments": "{}"}}]},
    {"role": "tool", "tool_call_id": "c1", "content": "a.txt"},
    _ANTHROPIC[3],
]
_CODEX = [
    codex_says("user", ASK, origins=["user.text"]),
    codex_item("reasoning", summary=[{"type": "summary_text", "text": "Hm"}]),
    codex_item("function_call", name="bash", call_id="c1", arguments="{}"),
    codex_item("function_call_output", call_id="c1", output="a.txt"),
    codex_says("assistant", ANSWER),
]
_GEMINI = [
    gemini_user("u1", ASK),
    gemini_reply("g1", "", gemini_call("c1", output="a.txt") | {"name": "bash"}, thoughts=[{"description": "Hm"}]),
    gemini_reply("g2", ANSWER),
]
_PI = [
    pi_says("user", ASK, ("1", None)),
    pi_says("assistant", [{"type": "thinking", "thinking": "Hm"}, {**_USE, "type": "toolCall"}], ("2", "1")),
    pi_says("toolResult", [{"type": "text", "text": "a.txt"}], ("3", "2"), toolCallId="c1"),
    pi_says("assistant", [{"type": "text", "text": ANSWER}], ("4", "3")),
]
OPENCODE_MESSAGES = [
    opencode_message("m1", "user", ASK),
    opencode_message("m2", "assistant", {"type": "reasoning", "text": "Hm"}, opencode_tool("c1", output="a.txt")),
    opencode_message("m3", "assistant", ANSWER),
]
# The conversation of EXPECTED in every format. Those named .jsonl are lists of records.
SAMPLES = {
    "codex.jsonl": [codex_header(), *_CODEX],
    "gemini.jsonl": [GEMINI_HEADER, *_GEMINI],
    "gemini.json": {**GEMINI_HEADER, "messages": _GEMINI},
    "pi.jsonl": [PI_HEADER, *_PI],
    "opencode.json": {"info": {"id": "ses_1", "directory": "/srv/app"}, "messages": OPENCODE_MESSAGES},
    "claude-ai.json": [
        chat("chat-1", chat_message("1", "human", ASK), chat_message("2", "assistant", _USE, _RESULT, ANSWER))
    ],
    "anthropic.json": _ANTHROPIC,
    "anthropic.jsonl": _ANTHROPIC,
    "openai-chat.json": {"model": "m", "messages": _CHAT},
    "openai-responses.json": {"model": "m", "input": [record["payload"] for record in _CODEX]},
}


def write_sample(folder, name, value=None):
    value = SAMPLES[name] if value is None else value
    (folder / name).unlink(missing_ok=True)
    return append(folder / name, *value) if name.endswith(".jsonl") else save(folder / name, value)
