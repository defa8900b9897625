"""What the readers of logs share, and the formats that have no host."""
