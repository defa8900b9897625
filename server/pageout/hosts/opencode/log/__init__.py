"""OpenCode keeps the same messages in two forms, each with a reader: its live database, and an export."""
