"""Settings: defaults, then `config.toml` in the store, then its tables for the project, then `PAGEOUT_*` variables."""

import os
import sys
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, NamedTuple

from pageout.compaction.sizes import (
    ContextWindow,
    Size,
    Sizes,
    default_budget_beside,
    sizes_for_settings,
)
from pageout.errors import BadInput
from pageout.setting_values import is_full_path, parse_value, shown_url

PROJECTS = "projects"
"""The table of the file that holds a table for each project, under its folder. No repository holds any setting."""
FOR_PROJECTS = (
    "trigger_tokens",
    "budget_tokens",
    "auto_compact",
    "compact_after_pause",
    "cache_seconds",
    "cache_read_price",
    "cache_write_price",
    "summariser",
    "summariser_model",
    "summariser_base_url",
    "summariser_input_tokens",
    "summariser_timeout",
)
"""The others are about the store, which all projects share."""


class Choice(NamedTuple):
    """A value that the user has set."""

    value: Any
    source: str
    """The file's name, `project` and a folder, or a variable."""


@dataclass(frozen=True)
class Settings:
    home: Path
    trigger_tokens: int = 96_000
    budget_tokens: int = 17_000
    auto_compact: bool = True
    compact_after_pause: bool = True
    cache_seconds: int = 0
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
    store: str = field(default="", repr=False)
    """The URL of a PostgreSQL database, which may hold a password. Without one, the store is in `home`."""
    store_connections: int = 10
    tenant: str = ""
    requests_per_minute: int = 12_000
    requests_at_once: int = 8
    quota_mb: float = 10_000.0
    jwt_issuer: str = ""
    jwt_audience: str = ""
    jwt_keys: str = ""
    jwt_tenant_claim: str = "tenant"
    for_tenants: bool = False
    """Not a setting: the service sets it, since its callers must learn nothing of this machine."""
    choices: Mapping[str, Choice] = field(default_factory=dict, compare=False, repr=False)
    """By name. `trigger_tokens` and `budget_tokens` above are always numbers, and here they may be shares."""

    @property
    def sizes(self) -> Sizes:
        return Sizes(self.trigger_tokens, self.budget_tokens)

    @property
    def uses_jwts(self) -> bool:
        return bool(self.jwt_issuer or self.jwt_audience or self.jwt_keys)

    @property
    def file(self) -> Path:
        return self.home / "config.toml"

    @property
    def store_place(self) -> str:
        """Where the data is, in words that can be shown."""
        place = shown_url(self.store) if self.store else str(self.home)
        if self.tenant:
            return f"{place} (tenant {self.tenant})"
        return place

    def choice(self, name: str) -> Choice:
        """A setting as the user gave it, but without a password, or else its default."""
        choice = self.choices.get(name, Choice(getattr(self, name), "default"))
        if name == "store":
            return choice._replace(value=shown_url(self.store))
        return choice

    def in_window(self, window: ContextWindow | None) -> "Settings":
        """The same settings, with the sizes that apply to a model with this context window."""
        if window is None:
            return self
        sizes = _sizes_of(self.choices, window)
        return replace(self, trigger_tokens=sizes.trigger, budget_tokens=sizes.budget)

    def sizes_beside(self, fixed: int) -> Sizes:
        """The sizes where `fixed` tokens of the budget are not the conversation's. A budget that is set binds."""
        if "budget_tokens" in self.choices:
            return self.sizes
        return Sizes(self.trigger_tokens, default_budget_beside(fixed, self.sizes))


_NOT_SETTINGS = ("home", "for_tenants", "choices")
DEFAULTS: dict[str, Any] = {one.name: one.default for one in fields(Settings) if one.name not in _NOT_SETTINGS}
_SETTING_OF_VARIABLE = {f"PAGEOUT_{name.upper()}": name for name in DEFAULTS}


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


def load_settings(home: Path | str | None = None, project: Path | str | None = None) -> Settings:
    """With `project`, which is any folder in it or in one of its worktrees, that project's own settings apply."""
    folder = Path(home).expanduser().absolute() if home else default_home()
    file = Settings(folder).file
    choices = _choices_in(read_file(file), file, project)
    for variable in sorted(_SETTING_OF_VARIABLE.keys() & os.environ):
        name = _SETTING_OF_VARIABLE[variable]
        if os.environ[variable]:
            choices[name] = Choice(parse_setting(name, os.environ[variable], variable), variable)
    try:
        sizes = _sizes_of(choices)
    except BadInput as error:
        raise BadInput(f"{error} Change one in {file} or its PAGEOUT_ variable.") from None
    values = {name: choice.value for name, choice in choices.items()}
    values.update(trigger_tokens=sizes.trigger, budget_tokens=sizes.budget)
    return Settings(folder, **values, choices=choices)


def check_sizes_in(document: Mapping[str, Any], file: Path) -> None:
    """Raise `BadInput` unless the file's trigger and budget go together, outside projects and in each."""
    for project in (None, *project_tables(document, file)):
        choices = _choices_in(document, file, project)
        try:
            _sizes_of(choices)
        except BadInput as error:
            where = f" in {project}" if project else ""
            raise BadInput(f"{error} Change the other first{where}.") from None


def project_tables(document: Mapping[str, Any], file: Path) -> dict[str, dict[str, Any]]:
    tables = document.get(PROJECTS, {})
    is_of_tables = isinstance(tables, dict) and all(isinstance(table, dict) for table in tables.values())
    if not is_of_tables or not all(map(is_full_path, tables)):
        raise BadInput(f"{file}: a project's settings go under [{PROJECTS}.\"FOLDER\"], with the folder's full path.")
    return dict(tables)


def parse_project_setting(name: str, value: Any, origin: str) -> Any:
    if name in DEFAULTS and name not in FOR_PROJECTS:
        raise BadInput(f"{origin}: {name} cannot be set for one project. These can: {', '.join(FOR_PROJECTS)}.")
    return parse_setting(name, value, origin)


def _choices_in(document: Mapping[str, Any], file: Path, project: Path | str | None) -> dict[str, Choice]:
    choices = {}
    for name, value in document.items():
        if name != PROJECTS:
            choices[name] = Choice(parse_setting(name, value, str(file)), file.name)
    tables = project_tables(document, file)
    if not tables or not project:
        return choices
    from pageout.projects import folders_holding

    for folder in folders_holding(project, tables):
        for name, value in tables[folder].items():
            parsed = parse_project_setting(name, value, f"{file}, for {folder}")
            choices[name] = Choice(parsed, f"project {folder}")
    return choices


def _sizes_of(choices: Mapping[str, Choice], window: ContextWindow | None = None) -> Sizes:
    chosen: dict[str, Size] = {name: choice.value for name, choice in choices.items()}
    defaults = Sizes(DEFAULTS["trigger_tokens"], DEFAULTS["budget_tokens"])
    return sizes_for_settings(chosen.get("trigger_tokens"), chosen.get("budget_tokens"), defaults, window)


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
    return parse_value(name, value, DEFAULTS[name], origin)
