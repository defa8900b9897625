"""The working set: older calls and results, cut to the passages that are likely to be needed."""
