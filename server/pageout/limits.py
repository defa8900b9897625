"""Sizes past which input is refused or a reply is paged. docs/limits.md lists them."""

REQUEST_BYTES = 128 * 2**20
ENTRY_CHARS = 32 * 2**20
# Parsing JSON takes up to eight times its size.
LOG_LINE_BYTES = DOCUMENT_BYTES = 32 * 2**20
NESTING = 100
QUERY_CHARS = 2_000
NOTE_CHARS = 100_000
RULE_CHARS = 2_000
SESSION_NAME_CHARS = 200
TENANT_NAME_CHARS = 200
HITS = 50
KEPT_ENTRIES = 1_000
REPLY_CHARS = 24_000
# Below what any host shows whole: Codex cuts at 40,000 bytes of JSON, and OpenCode at 2,000 lines.
REPLY_BYTES = 36_000
REPLY_LINES = 1_900
