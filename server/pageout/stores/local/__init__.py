"""The store on a local disk. The JSON Lines and Markdown files are the truth; SQLite is an index of them."""
