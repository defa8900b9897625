import pytest

from pageout.redaction.placeholders import PLACEHOLDER, redact

BEGIN = "-----BEGIN RSA PRIVATE KEY-----"
END = "-----END RSA PRIVATE KEY-----"
LINE = "A1b2" * 16
PART = "C3d4" * 3


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"{BEGIN}\n{LINE}\n{PART}\n{END} done", f"{BEGIN}#{END} done"),
        (f"{BEGIN}\n{LINE}\n{PART} [cut]", f"{BEGIN}# [cut]"),
        (f"[cut] {LINE}\n{PART}\n{END}", f"[cut] #{END}"),
        (f"{BEGIN}\n{PART} [cut]\n{END}", f"{BEGIN}# [cut]\n{END}"),
        (f"{BEGIN}\n...\n{END}", f"{BEGIN}\n...\n{END}"),
    ],
    ids=["whole", "end cut", "start cut", "middle cut", "no body"],
)
def test_what_is_left_of_a_private_key_is_redacted(text, expected):
    assert PLACEHOLDER.sub("#", redact(text)) == expected
