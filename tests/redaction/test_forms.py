"""Secrets as people write them go whole, ordinary text that looks like them stays, and nothing else changes."""

import json
import random

import pytest

from pageout.redaction.custom import using_patterns
from pageout.redaction.placeholders import PLACEHOLDER, redact
from pageout.redaction.scanning import ALL_FINDERS, secrets_in
from support.secret_forms import ORDINARY_FORMS, SECRET_FORMS, fill

SEEDS = range(20)
WRAPPINGS = {
    "plain": lambda text: text,
    "among lines": lambda text: f"$ cat notes\n{text}\nand so on\n",
    "in JSON": lambda text: json.dumps({"command": text}, ensure_ascii=False),
    "in JSON in JSON": lambda text: json.dumps([json.dumps({"command": text}, ensure_ascii=False)], ensure_ascii=False),
}


def marked(text):
    return PLACEHOLDER.sub("∎", redact(text))


@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_secrets_are_redacted_whole_and_alone(wrapping):
    wrap = WRAPPINGS[wrapping]
    missed = []
    for form in SECRET_FORMS:
        for seed in SEEDS:
            text, expected = fill(form, seed)
            if marked(wrap(text)) != wrap(expected):
                missed.append(form)
    assert len(SECRET_FORMS) >= 100
    assert len(missed) <= 0.02 * len(SECRET_FORMS) * len(SEEDS)
    assert {form for form in missed if missed.count(form) > len(SEEDS) / 4} == set()


@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_ordinary_text_is_not_changed(wrapping):
    texts = {WRAPPINGS[wrapping](fill(form, seed)[0]) for form in ORDINARY_FORMS for seed in SEEDS}
    assert len(ORDINARY_FORMS) >= 100
    assert [text for text in sorted(texts) if redact(text) != text] == []


def scraps(chance):
    """Forms that are cut anywhere and run into each other."""
    text = ""
    for form in chance.choices(SECRET_FORMS + ORDINARY_FORMS, k=chance.randint(1, 5)):
        filled = fill(form, chance.random())[0]
        if chance.random() < 0.4:
            filled = filled[: chance.randint(0, len(filled))]
        text += filled + chance.choice(["\n", " ", "", '"', "'", "\\", "İ", "😀", "\ud800", ","])
    return text


def test_only_the_reported_spans_change():
    chance = random.Random(1)
    found = 0
    for _ in range(1_500):
        text = scraps(chance)
        kept, position = [], 0
        for secret in secrets_in(text):
            assert position <= secret.start < secret.end <= len(text)
            kept.append(text[position : secret.start])
            position = secret.end
        assert PLACEHOLDER.split(redact(text)) == [*kept, text[position:]]
        found += len(kept)
    assert found > 1_000


def test_no_rule_finds_anything_in_a_text_without_its_markers():
    useful = set()
    for form in [*SECRET_FORMS, "-----BEGIN PRIVATE KEY-----⏎«b64»⏎-----END PRIVATE KEY-----"]:
        text = fill(form, 0)[0]
        lowered = text.encode("ascii", "replace").lower().decode()
        for place, finder in enumerate(ALL_FINDERS):
            if list(finder.find(text, lowered)):
                assert any(marker in lowered for marker in finder.markers), text
                useful.add(place)
    assert len(useful) == len(ALL_FINDERS)


def shape_of(value):
    if isinstance(value, list):
        return [shape_of(item) for item in value]
    if isinstance(value, dict):
        return {"values": len(value)}
    return None


@pytest.mark.parametrize("patterns", [(), (r"\d{4}.{9}", r'n[^a]{3}"')], ids=["built in", "careless patterns"])
def test_json_stays_valid_also_inside_a_string(patterns):
    chance = random.Random(2)
    for _ in range(400):
        inner = [scraps(chance), {"password": chance.choice([scraps(chance), 48213377, False])}, scraps(chance), 1234.5]
        text = json.dumps(inner, ensure_ascii=chance.random() < 0.5, indent=chance.choice([None, 1]))
        with using_patterns(patterns):
            outer = json.loads(redact(json.dumps([text, scraps(chance)])))
            assert shape_of(json.loads(redact(text))) == shape_of(inner)
        assert shape_of(json.loads(outer[0])) == shape_of(inner)


def test_a_password_that_is_a_json_number_becomes_a_string():
    assert marked('{"password":48213377,"id":7}') == '{"password":"∎","id":7}'


def test_redacting_again_changes_nothing():
    redacted = [redact(fill(form, 0)[0]) for form in SECRET_FORMS]
    assert [text for text in redacted if redact(text) != text] == []


def test_a_passwords_tag_fits_many_guesses():
    stored = redact("DB_PASSWORD=4821")
    assert 20 < sum(redact(f"DB_PASSWORD={pin:04}") == stored for pin in range(10_000)) < 100


READ_TO_AN_END = [
    "password=",
    'password="',
    "token='\\'",
    "://a:",
    "eyJaaaaaaaaaaaa-",
    "cookie:a=",
    'mysql -p"',
    "\\",
    "[",
]
READ_ITEM_BY_ITEM = ['login("a",', 'passwords=["a",', "tokens:\n- ", "password for a ", "secret a1B ", "${password:-"]


@pytest.mark.parametrize("unit", READ_TO_AN_END + READ_ITEM_BY_ITEM)
def test_a_long_repetition_is_no_trap(unit):
    """Reading to the end of the text for each repetition would run into the suite's timeout."""
    text = "@" + unit * (300_000 // len(unit))
    assert redact(text).startswith("@" + unit[:4])


def test_a_terminals_colours_do_not_hide_a_label():
    assert marked("\x1b[32mpassword\x1b[0m=Vq83nRt5Lw") == "\x1b[32mpassword\x1b[0m=∎"
