"""Guesses about text: what a call does, how it ended, who wrote a text, and which words are rules or names."""
