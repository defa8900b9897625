"""Context compaction and memory paging for agents."""
