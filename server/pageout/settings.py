"""Settings: defaults, then `config.toml` in the store, then `PAGEOUT_*` variables."""

import os
import re
import sys
import tomllib
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from pageout.compaction.sizes import Sizes, sizes_for_settings
from pageout.errors import BadInput
from pageout.redaction.custom import fault_of

_SWITCHES = {"true": True, "on": True, "1": True, "false": False, "off": False, "0": False}
_SIZE = re.compile(r"(\d{1,9}(?:\.\d{1,3})?)\s*([km])", re.IGNORECASE)
_SIZE_UNITS = {"k": 1_000, "m": 1_000_000}
_EXPECTED = {bool: "true or false", int: "a whole number, 0 or more", float: "a number, 0 or more", str: "text"}


@dataclass(frozen=True)
class Settings:
    home: Path
    trigger_tokens: int = 96_000
    budget_tokens: int = 32_000
    auto_compact: bool = True
    compact_after_pause: bool = True
    auto_archive: bool = True
    auto_archive_except: tuple[str, ...] = ()
    summariser: bool = False
    summariser_model: str = "claude-haiku-5-5"
    summariser_base_url: str = ""
    summariser_input_tokens: int = 60_000
    summariser_timeout: float = 20.0
    cache_read_price: float = 0.1
    cache_write_price: float = 1.25
    secret_patterns: tuple[str, ...] = ()

    @property
    def sizes(self) -> Sizes:
        return Sizes(self.trigger_tokens, self.budget_tokens)

    @property
    def file(self) -> Path:
        return self.home / "config.toml"


DEFAULTS: dict[str, Any] = {field.name: field.default for field in fields(Settings) if field.name != "home"}


def default_home() -> Path:
    if home := os.environ.get("PAGEOUT_HOME"):
        return Path(home).expanduser().absolute()
    from platformdirs import user_data_path

    usual = user_data_path("pageout", appauthor=False)
    if sys.platform != "win32":
        return usual
    # A packaged app, such as Claude Desktop, and all that it starts get a private copy of what they write to AppData.
    shared = Path.home() / ".pageout"
    if usual.is_dir() and not shared.is_dir():
        return usual
    return shared


def load_settings(home: Path | str | None = None) -> Settings:
    folder = Path(home).expanduser().absolute() if home else default_home()
    file = Settings(folder).file
    values = {name: parse_setting(name, value, str(file)) for name, value in read_file(file).items()}
    for name in DEFAULTS:
        if value := os.environ.get(variable := f"PAGEOUT_{name.upper()}"):
            values[name] = parse_setting(name, value, variable)
    try:
        sizes = sizes_for_settings(values.get("trigger_tokens"), values.get("budget_tokens"), Settings(folder).sizes)
    except BadInput as error:
        raise BadInput(f"{error} Change one in {file} or its PAGEOUT_ variable.") from None
    values.update(trigger_tokens=sizes.trigger, budget_tokens=sizes.budget)
    return Settings(folder, **values)


def read_file(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text("utf-8-sig"))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError) as error:
        raise BadInput(f"{file} cannot be read as UTF-8 TOML: {error}. Correct it or delete it.") from None


def parse_setting(name: str, value: Any, origin: str) -> Any:
    if name not in DEFAULTS:
        raise BadInput(f"{origin}: there is no setting {name!r}. The settings are {', '.join(DEFAULTS)}.")
    if name == "secret_patterns":
        return _parse_patterns(value, origin)
    if name == "auto_archive_except":
        return _parse_folders(value, origin)
    if name.endswith("_tokens"):
        value = in_digits(str(value))
    kind = type(DEFAULTS[name])
    try:
        parsed = _SWITCHES[str(value).lower()] if kind is bool else kind(str(value))
        if kind is str or 0 <= parsed < float("inf"):
            return parsed
    except (KeyError, ValueError):
        pass
    raise BadInput(f"{origin}: {name} must be {_EXPECTED[kind]}, not {value!r}.")


def in_digits(size: str) -> str:
    """400k as 400000, and 1.5m as 1500000. Other text stays as it is."""
    short = _SIZE.fullmatch(size.strip())
    if not short:
        return size
    return str(round(float(short[1]) * _SIZE_UNITS[short[2].lower()]))


def _parse_patterns(value: Any, origin: str) -> tuple[str, ...]:
    if isinstance(value, str):
        value = _list_in(value)
    if not isinstance(value, list) or not all(isinstance(pattern, str) for pattern in value):
        raise BadInput(f"{origin}: secret_patterns must be a list of regular expressions, not {value!r}.")
    for pattern in value:
        fault = fault_of(pattern)
        if fault:
            raise BadInput(f"{origin}: in secret_patterns, '{pattern}' {fault}.")
    return tuple(value)


def _parse_folders(value: Any, origin: str) -> tuple[str, ...]:
    if isinstance(value, str):
        value = _list_in(value)
    if not isinstance(value, list) or not all(map(_is_full_path, value)):
        raise BadInput(f"{origin}: auto_archive_except must be a list of folders' full paths, not {value!r}.")
    return tuple(value)


def _is_full_path(value: Any) -> bool:
    return isinstance(value, str) and Path(os.path.expanduser(value)).is_absolute()  # noqa: PTH111


def _list_in(text: str) -> Any:
    """A list in TOML, or else one item."""
    if not re.match(r"""\[\s*(?:["']|\]\Z)""", text):
        return [text]
    try:
        return tomllib.loads(f"items = {text}")["items"]
    except ValueError:
        return text
