"""What `pageout install` does where the environment names the store or the tenant.

Hosts do not pass the environment on reliably, and a URL's password must not go into their settings. So both are saved
in Pageout's own file, which only the user can read.
"""

import os

from pageout.cli.configuring import save_setting
from pageout.settings import load_settings

_VARIABLES = {"store": "PAGEOUT_STORE", "tenant": "PAGEOUT_TENANT"}


def store_notes() -> list[str]:
    notes = []
    for name, variable in _VARIABLES.items():
        if os.environ.get(variable):
            notes.append(
                f"{variable} goes into {load_settings().file}, where every host's hooks and server find it. "
                f"`pageout config {name} --unset` takes it out."
            )
    return notes


def save_store_choices() -> None:
    for name, variable in _VARIABLES.items():
        if os.environ.get(variable):
            save_setting(name, os.environ[variable])
