"""The implementations of `Store`. All SQL and all paths of stored data are here."""
