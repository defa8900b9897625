"""Kilo's command line is a fork of OpenCode 1, and runs the same plugin from folders of its own."""

from pageout.hosts.opencode import OpenCode
from pageout.hosts.opencode.product import OPENCODE, Product

KILO = Product(
    name="kilo",
    title="Kilo",
    config_files=("kilo.jsonc", "kilo.json", *OPENCODE.config_files),
    reader="pageout.hosts.kilo.log",
)

HOST = OpenCode(KILO)
