"""The data model of a conversation: entries, steps, notes, refs and token counts."""
