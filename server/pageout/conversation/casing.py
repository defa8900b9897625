"""Lower case that keeps every character in its place."""


def lowered_in_place(text: str) -> str:
    # Only this one character grows in lower case, which would shift every offset after it.
    return text.replace("İ", "i").lower()
