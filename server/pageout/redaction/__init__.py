"""Find secrets, and put placeholders in their place."""
