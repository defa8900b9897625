"""A session's entries and branches, and matching a history to them."""
