"""The on-disk store. The JSON Lines and Markdown files are the truth; SQLite is an index of them."""
