"""The operations behind `Session`, one to a file."""
