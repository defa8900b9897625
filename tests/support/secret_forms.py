"""The two tables of forms. In a form, «NAME» is a seeded random value, «=TEXT» is fixed, ⏎ is a line break, ⇥ a tab."""

import base64
import random
import re
import string
import uuid
from pathlib import Path

ALNUM = string.ascii_letters + string.digits
WORDS = ("maple", "harbor", "violet", "falcon", "copper", "meadow", "lantern", "thunder", "walnut", "glacier")
SLOT = re.compile("«(.*?)»")


def chars(alphabet, least, most):
    return lambda chance: "".join(chance.choices(alphabet, k=chance.randint(least, most)))


def pem_in_base64(chance):
    label = chance.choice(["", "RSA ", "EC ", "OPENSSH "]) + "PRIVATE KEY"
    return base64.b64encode(f"-----BEGIN {label}-----\n{VALUES['b64'](chance) * 4}".encode()).decode()


VALUES = {
    "pw": chars(ALNUM, 10, 16),
    "tok": chars(ALNUM, 28, 40),
    "hex": chars("0123456789abcdef", 32, 32),
    "b64": chars(ALNUM + "+/", 40, 44),
    "digits": chars(string.digits, 10, 10),
    "letters": chars(string.ascii_letters, 14, 14),
    "sym": chars(ALNUM + "!@#$%^&*()-_=+;,", 14, 22),
    "baresym": chars(ALNUM + "!@#%^*-_+", 14, 22),
    "django": chars(string.ascii_lowercase + string.digits + "!@#$%^&*(-_=+)", 50, 50),
    "uuid": lambda chance: str(uuid.UUID(int=chance.getrandbits(128), version=4)),
    "human": lambda chance: chance.choice(WORDS).title() + str(chance.randint(1, 2030)) + chance.choice(["", "!"]),
    "words": lambda chance: "".join(chance.sample(WORDS, 3)),
    "hyphened": lambda chance: "-".join(chance.sample(WORDS, 3)),
    "spaced": lambda chance: " ".join(chars(string.ascii_lowercase, 4, 4)(chance) for _ in range(4)),
    "pem64": pem_in_base64,
}


def table(name):
    return (Path(__file__).parents[1] / "redaction" / name).read_text("utf-8").splitlines()


SECRET_FORMS = table("secret_forms.txt")
ORDINARY_FORMS = table("ordinary_forms.txt")


def fill(form, seed):
    """The form with values, and the same with ∎ in the place of each run of them."""
    chance = random.Random(f"{seed} {form}")

    def value(slot):
        return slot[1][1:] if slot[1].startswith("=") else VALUES[slot[1]](chance)

    form = form.replace("⏎", "\n").replace("⇥", "\t")
    return SLOT.sub(value, form), re.sub("∎+", "∎", SLOT.sub("∎", form))
