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


SOURCE = "\n".join(f"src/auth/part{n}.py:{n}: def check(value): return verify(value)" for n in range(40))
SHA = "5d1c07be" * 5


@pytest.mark.parametrize(
    "text",
    [
        f'HEADER = "{BEGIN}"\n{SOURCE}\n{"=" * 60} 1 failed {"=" * 60}',
        f'HEADER = "{BEGIN}"\n# {"=" * 70}\n{SOURCE}\nFOOTER = "{END}"',
        f'commit {SHA}\n+    assert pem.endswith("{END}")',
        f"Files that start with {BEGIN} fail. Never push to main. It broke in {SHA}.",
        f"{BEGIN}\nsomething else entirely\n{END}",
        f"{BEGIN} is in /home/ana/projects/payments/service/fixtures/signing",
    ],
)
def test_a_mention_of_an_edge_changes_nothing(text):
    assert redact(text) == text


@pytest.mark.parametrize("frame", ["  12→{}", "keys/a.pem:{}", '    "{}\\n" +', "+{}", "> {}", "    {}"])
def test_what_stands_around_each_line_of_a_key_stays(frame):
    text = "\n".join(frame.format(line) for line in [BEGIN, LINE, LINE, PART + "==", END])
    redacted = redact(f"{text}\n{SOURCE}")
    assert "A1b2" not in redacted
    assert "C3d4" not in redacted
    assert redacted.endswith(f"{frame.format(END).strip()}\n{SOURCE}")
