"""What an operator sees of the HTTP service: health, logs, metrics and spans. None of them holds content."""
