"""`pageout token` and `pageout tenant`."""

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import click

from pageout.cli.output import json_option, print_json, print_table, say
from pageout.errors import BadInput
from pageout.mcp.service import tokens
from pageout.protocols import Tenants, Token
from pageout.settings import Settings, load_settings
from pageout.stores import open_tenants

_LABEL_CHARS = 200
_MOST_REQUESTS = 10**9
_MOST_MEGABYTES = 10**12


@contextmanager
def _opened() -> Iterator[tuple[Tenants, Settings]]:
    settings = load_settings()
    with closing(open_tenants(settings)) as tenants:
        yield tenants, settings


@click.group()
def token() -> None:
    """Create, list and revoke the bearer tokens of `pageout serve --http`.

    \b
    Examples:
      pageout token create acme
      pageout token list
      pageout token revoke 3f2a9c01b7de
    """


@token.command()
@click.argument("tenant")
@click.option("--confined", is_flag=True, help="Each call reaches only the session that it names.")
@click.option("--label", default="", help="What the token is for, as `list` shows it.")
def create(tenant: str, confined: bool, label: str) -> None:
    """Print a new token for TENANT. It cannot be shown again."""
    if len(label) > _LABEL_CHARS or not label.isprintable():
        raise BadInput(f"A label is at most {_LABEL_CHARS} printable characters.")
    with _opened() as (tenants, settings):
        click.echo(tokens.create_token(tenants, tenant, confined, label))
    if settings.uses_jwts:
        say("A service with these settings verifies JWTs instead, and will refuse this token.", err=True)


@token.command("list")
@click.argument("tenant", required=False)
@json_option
def list_tokens(tenant: str | None, as_json: bool) -> None:
    """List the tokens of TENANT, or all."""
    with _opened() as (tenants, _):
        described = [_describe_token(known) for known in tenants.tokens() if tenant in (None, known.tenant)]
    _print(described, as_json, "There is no token. `pageout token create TENANT` makes one.")


def _describe_token(known: Token) -> dict[str, Any]:
    return {
        "id": tokens.id_of(known.hash),
        "tenant": known.tenant,
        "confined": known.confined,
        "created": datetime.fromtimestamp(known.created, UTC).isoformat(),
        "label": known.label,
    }


@token.command()
@click.argument("name", metavar="ID")
def revoke(name: str) -> None:
    """Revoke a token, at once. ID is from `pageout token list`, or is the token itself."""
    with _opened() as (tenants, _):
        for known in tenants.tokens():
            is_named = name == tokens.id_of(known.hash) or tokens.hash_of(name) == known.hash
            if is_named and tenants.revoke_token(known.hash):
                say(f"Revoked token {tokens.id_of(known.hash)} of {known.tenant}.", err=True)
                return
    raise BadInput("There is no such token. `pageout token list` shows their ids.")


@click.group()
def tenant() -> None:
    """Show what each tenant of `pageout serve --http` stores, and set its limits.

    \b
    Examples:
      pageout tenant list
      pageout tenant limit acme --requests-per-minute 600 --quota-mb 500
    """


@tenant.command("list")
@json_option
def list_tenants(as_json: bool) -> None:
    """List the tenants, with what they store and their limits. 0 means no limit."""
    with _opened() as (tenants, settings):
        described = [_describe_tenant(tenants, name, settings) for name in tenants.names()]
    _print(described, as_json, "There is no tenant. `pageout token create TENANT` makes one.")


@tenant.command()
@click.argument("name", metavar="TENANT")
@click.option("--requests-per-minute", type=click.IntRange(0, _MOST_REQUESTS), metavar="N", help="0 means no limit.")
@click.option("--quota-mb", type=click.FloatRange(0, _MOST_MEGABYTES), metavar="MB", help="0 means no limit.")
@click.option("--unset", is_flag=True, help="Go back to the settings for each limit that is not given.")
@json_option
def limit(name: str, requests_per_minute: int | None, quota_mb: float | None, unset: bool, as_json: bool) -> None:
    """Show or change TENANT's limits. A change holds at once."""
    if quota_mb is not None and math.isnan(quota_mb):
        raise click.UsageError("--quota-mb must be a number of megabytes.")
    with _opened() as (tenants, settings):
        limits = before = tenants.limits(name)
        if unset:
            limits = replace(limits, requests_per_minute=None, quota_bytes=None)
        if requests_per_minute is not None:
            limits = replace(limits, requests_per_minute=requests_per_minute)
        if quota_mb is not None:
            limits = replace(limits, quota_bytes=tokens.bytes_in(quota_mb))
        if limits != before:
            tenants.set_limits(name, limits)
        _print([_describe_tenant(tenants, name, settings)], as_json)


def _describe_tenant(tenants: Tenants, name: str, settings: Settings) -> dict[str, Any]:
    own = tenants.limits(name)
    return {
        "tenant": name,
        "used_bytes": tenants.used_bytes(name),
        "quota_bytes": tokens.quota_bytes(own, settings),
        "requests_per_minute": tokens.rate_limit(own, settings),
    }


def _print(described: list[dict[str, Any]], as_json: bool, if_none: str = "") -> None:
    if as_json:
        print_json(described)
    elif described:
        columns = [key.replace("_", " ") for key in described[0]]
        print_table(columns, [list(map(_cell, item.values())) for item in described])
    else:
        say(if_none, err=True)


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    return value
