"""Entries, steps, refs and token counts. No I/O."""
