"""Secrets stay in the live messages and reach nothing on disk. They are put together here so that no scanner trips."""

import json
import os

import pytest

from pageout import Session
from pageout.redaction.placeholders import redact
from support.histories import blocks, busywork, checkpoint_of, filler, step, stored_bytes, text_of, user

BODY = "Qm7Zt2Lx9Wd4Rk1Vb8Nc3Hs6Jf0Pa5Gy7Ue2Io9T"
PEM_LINES = [BODY[::-1] + BODY[n : n + 24] for n in range(12)]
BEGIN, END = (f"-----{edge} RSA PRIVATE " + "KEY-----" for edge in ("BEGIN", "END"))
SECRETS = {
    "anthropic-key": ("{}", "sk-ant-" + "api03-" + BODY),
    "openai-key": ("key:\n{}", "sk-" + "proj-" + BODY),
    "github-token": ("https://{}@example.com", "ghp" + "_" + BODY[:36]),
    "aws-key": ("\x1b[32m{}", "AKIA" + BODY[:16].upper()),
    "aws-secret": ("aws_secret_access_key = {}", BODY),
    "google-key": ("?key={}", "AIza" + BODY[:35]),
    "slack-token": ("{}", "xoxb" + "-1234567890-" + BODY[:24]),
    "stripe-key": ("{}", "sk_" + "live_" + BODY[:24]),
    "jwt": ("{}", f"eyJ{BODY}.eyJ{BODY}.{BODY}"),
    "bearer-token": ("Authorization: Bearer {}", BODY),
    "credential": ('export ACME_API_KEY="{}"', BODY),
    "password": ("postgres://app:{}@db/shop", "hunter2walrus"),
    "webhook-secret": ("x%3D{}", "whsec" + "_" + BODY),
    "private-key": (f"{BEGIN}\n{{}}\n{END}", "\n".join(PEM_LINES)),
}


@pytest.mark.parametrize("kind", SECRETS)
def test_a_secret_reaches_no_file_and_stays_in_the_live_messages(work, own_store, kind):
    frame, secret = SECRETS[kind]
    text = frame.format(secret)
    context = [user(f"Use {text} here."), *step("Bash", {"command": text}, text, error=True)]
    for _ in range(2):
        last = step("Bash", {"command": f"echo {text}"}, text)
        context = work.compact(context + busywork(10) + last, budget_tokens=5_000, notes=text).messages
    work.checkpoint_write([text], text, title=text)
    Session("chat").compact(
        [
            {
                "role": "assistant",
                "tool_calls": [{"id": "c", "function": {"name": "f", "arguments": json.dumps({"a": text})}}],
            }
        ]
    )
    work.search("here", scope="all")

    assert context[-2:] == last
    assert f"Use {text} here." in checkpoint_of(context)
    assert "[redacted" not in text_of(blocks(context, "tool_use"))
    assert secret[-12:].lower().encode() not in stored_bytes(own_store).lower()
    assert f"[redacted {kind} #" in work.read("po:1").text
    assert "re-read the source before editing" in str(work.read("po:1"))


@pytest.mark.parametrize(
    "text",
    [
        "\n".join([BEGIN, *PEM_LINES[:5], PEM_LINES[5][:20]]),
        "\n".join([*PEM_LINES[5:], END]),
        "\n".join(f"  {n}→{line}" for n, line in enumerate([BEGIN, *PEM_LINES, END])),
        json.dumps("\n".join([BEGIN, *PEM_LINES, END])),
    ],
    ids=["end cut off", "start cut off", "numbered lines", "escaped"],
)
def test_a_private_key_is_redacted_across_a_truncation_point(text):
    assert BODY[::-1][:16] not in redact(text)


def test_a_key_that_a_checkpoint_cuts_through_does_not_reach_disk(work, own_store):
    paste = "\n".join([filler("a", 2), BEGIN, *PEM_LINES * 5, END, filler("b", 900)])
    context = work.compact([user(paste), *busywork(5)], budget_tokens=2_500).messages
    work.compact(context + busywork(5), budget_tokens=2_500)
    assert BODY[::-1][:16].lower().encode() not in stored_bytes(own_store).lower()


@pytest.mark.parametrize(
    "text",
    [
        "commit 394f81fab87f71aa8938d91ff7a067c524ff344b",
        "id 1879e1f3-c444-45fa-9e5b-ae644e57f599 toolu_01A09q90qw90lq917835lq9",
        f"sha512-{BODY}{BODY}==",
        "task-runner-configuration-for-the-whole-project and disk-usage",
        'API_KEY = os.environ["API_KEY"]; TOKEN = get_token_from_vault2(); PASSWORD=$DB_PASSWORD',
        "https://example.com:8080/users/@me and Bearer authentication_scheme_name",
        'http://localhost:3000?email=a@b.com and ["http://a:8080","me@x.com"]',
        'PASSWORD=os.environ["X"]; PASSWORD=process.env.DB_PASSWORD; password: string; password = hashed_password',
        "API_KEY = process.env.OPENAI_API_KEY_2, TOKEN: secrets.GITHUB_TOKEN_V2, MAX_TOKEN = DEFAULT_MAX_TOKENS_V2",
        f'if line == "{BEGIN}" or line == "{END}": pass',
    ],
)
def test_hashes_ids_and_code_are_not_taken_for_secrets(text):
    assert redact(text) == text


@pytest.mark.skipif(os.name == "nt", reason="Windows has no file modes")
def test_every_file_and_folder_is_owner_only(work, shell, own_store):
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "abcd" * 2_000}}
    work.compact([user([image]), *busywork(8)], budget_tokens=3_000)
    work.search("row")
    shell.pageout("pin", "Use UTC.")
    shell.pageout("config", "auto_compact", "false")
    shell.pageout("forget", "--text", "row 7 holds", "--yes")
    assert [path for path in (own_store, *own_store.rglob("*")) if path.stat().st_mode & 0o077] == []


@pytest.mark.parametrize(
    "frame",
    [
        'api_key = "{}"',
        '"apiKey": "{}"',
        "x-api-key: {}",
        '"client_secret": "{}"',
        '"password": "{}"',
        "POSTGRES_PASSWORD: {}",
        '"SecretAccessKey": "{}"',
        ":_authToken={}",
        "Authorization: Basic {}",
        "authorization: bearer {}",
        "AccountKey={}",
    ],
)
def test_a_random_value_under_a_secrets_label_is_redacted(frame):
    assert BODY[:12] not in redact(frame.format(BODY))


def test_a_secret_in_a_calls_arguments_is_known_by_its_fields_name_and_found_by_its_text(work, own_store):
    key = SECRETS["anthropic-key"][1] * 8
    work.compact([user("Go."), *step("deploy", {"env": {"OPENAI_API_KEY": BODY[::-1]}, "data": key}, "ok")])
    assert not any(part.encode() in stored_bytes(own_store) for part in (BODY, BODY[::-1]))
    assert work.search(key).hits[0].ref == "po:2"


def test_a_secret_whose_label_is_cut_from_the_checkpoint_reaches_no_file(work, own_store):
    """A failed call is listed by its values, without the field's name that marked one of them as a secret."""
    labelled = f'ACME_API_KEY="{BODY}"'
    failed = step("deploy", {"api_key": BODY}, "Error: refused", error=True)
    history = [user(f"Deploy with {labelled}."), *failed, *busywork(8)]
    checkpoint = checkpoint_of(work.compact(history, budget_tokens=4_000).messages)
    assert BODY in checkpoint.replace(labelled, "")
    assert BODY.encode() not in stored_bytes(own_store)
