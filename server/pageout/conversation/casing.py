"""Lower case that keeps every character in its place."""


def lowered_in_place(text: str) -> str:
    """The text in lower case, in which an offset means the same as in the original."""
    # Only this one character grows in lower case, which would shift every offset after it.
    return text.replace("İ", "i").lower()
