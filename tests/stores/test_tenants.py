"""What every `Tenants` must do. These tests use only the protocol: add an implementation to `open_again`."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from pageout import BadInput, Session
from pageout.archive.records import Pin
from pageout.protocols import Limits, Token
from pageout.settings import load_settings
from pageout.stores import open_tenants
from support.histories import busywork, user
from support.postgres import STORES, url_of

ALIKE = ["acme", "Acme", "acme/", "../acme", "..", "a'cme\"; --", "café", "cafe\u0301", "%", "会社", "a" * 200]


@pytest.fixture(params=STORES)
def open_again(request, monkeypatch):
    """Opens the same tenants, as another process would."""
    monkeypatch.setenv("PAGEOUT_STORE", url_of(request))
    opened = []

    def open_():
        opened.append(open_tenants(load_settings()))
        return opened[-1]

    yield open_
    for tenants in opened:
        tenants.close()


@pytest.fixture
def tenants(open_again):
    return open_again()


def token(hash_, tenant="acme", confined=False, created=1):
    return Token(hash_, tenant, confined, "a label", created)


def names_in(store):
    return [info.name for info in Session(store=store).sessions()]


def test_each_name_is_a_tenant_of_its_own_and_none_is_the_users(tenants, open_again):
    Session("own").compact([user("mine")])
    for number, name in enumerate(ALIKE):
        Session(f"s{number}", store=tenants.store(name)).compact([user("hello")])
        tenants.store(name).change_pins([Pin(name)], [])

    again = open_again()
    for number, name in enumerate(ALIKE):
        assert names_in(again.store(name)) == [f"s{number}"]
        assert again.store(name).pins() == [Pin(name)]
    assert [info.name for info in Session().sessions()] == ["own"]


@pytest.mark.parametrize("name", ["", " ", " acme", "a\nb", "a\0b", "\ud800", "a" * 201], ids=ascii)
def test_a_bad_name_is_refused_everywhere(tenants, name):
    for use in (
        tenants.store,
        tenants.limits,
        tenants.used_bytes,
        lambda name: tenants.admit(name, 1),
        lambda name: tenants.add_token(token("h", name)),
        lambda name: tenants.set_limits(name, Limits()),
    ):
        with pytest.raises(BadInput, match="tenant's name"):
            use(name)


def test_a_token_admits_its_tenant_until_any_process_revokes_it(tenants, open_again):
    first, second = token("z", created=1), token("a", "other", confined=True, created=2)
    tenants.add_token(first)
    tenants.add_token(second)

    assert open_again().tokens() == [first, second]
    assert (tenants.admit_token("z", 1).tenant, tenants.admit_token("z", 1).confined) == ("acme", False)
    assert (tenants.admit_token("a", 1).tenant, tenants.admit_token("a", 1).confined) == ("other", True)
    assert tenants.admit_token("unknown", 1) is None

    assert open_again().revoke_token("z")
    assert tenants.admit_token("z", 1) is None
    assert not tenants.revoke_token("z")
    assert tenants.tokens() == [second]


def test_requests_are_counted_by_tenant_and_minute(tenants):
    tenants.add_token(token("h"))

    assert tenants.admit("acme", 10).requests == 1
    assert tenants.admit_token("h", 10).requests == 2
    assert tenants.admit("other", 10).requests == 1
    assert tenants.admit("acme", 11).requests == 1
    # A worker whose clock is behind does not start the count again.
    assert tenants.admit("acme", 10).requests == 2
    assert tenants.admit("acme", 11).requests == 3


def test_no_request_goes_uncounted_among_threads(tenants):
    with ThreadPoolExecutor(4) as pool:
        counts = list(pool.map(lambda _: tenants.admit("acme", 1).requests, range(40)))

    assert sorted(counts) == list(range(1, 41))


def test_limits_hold_at_once_and_for_one_tenant(tenants, open_again):
    tenants.add_token(token("h"))
    assert tenants.admit_token("h", 1).limits == Limits(None, None)

    open_again().set_limits("acme", Limits(0, 2**40))
    tenants.add_token(token("second"))

    assert tenants.limits("acme") == tenants.admit_token("h", 1).limits == Limits(0, 2**40)
    assert tenants.limits("other") == tenants.admit("other", 1).limits == Limits()
    tenants.set_limits("acme", Limits(5, None))
    assert tenants.admit("acme", 1).limits == Limits(5, None)


def test_used_bytes_grow_with_a_tenants_data_and_shrink_with_its_erasure(tenants):
    assert tenants.used_bytes("acme") == tenants.admit("acme", 1).used_bytes == 0
    session = Session("work", store=tenants.store("acme"))
    session.compact([user("Go."), *busywork(10)])

    used = tenants.used_bytes("acme")
    assert used > 5_000
    assert tenants.used_bytes("other") == 0
    deadline = time.monotonic() + 30
    while tenants.admit("acme", 1).used_bytes != used:
        assert time.monotonic() < deadline
        time.sleep(0.05)

    session.forget()
    assert tenants.used_bytes("acme") < used / 10


def test_a_tenants_data_is_no_part_of_the_users_own(tenants):
    Session("own").compact([user("mine")])
    before = Session().store_bytes()
    Session("work", store=tenants.store("acme")).compact([user("Go."), *busywork(10)])

    assert Session().store_bytes() == before
    assert Session().collect_garbage(max_bytes=1) == ["own"]
    assert names_in(tenants.store("acme")) == ["work"]


def test_names_are_those_with_a_token_limits_or_a_request(tenants, open_again):
    tenants.add_token(token("h", "c"))
    tenants.set_limits("b", Limits(1, 1))
    tenants.admit("a", 1)

    assert open_again().names() == ["a", "b", "c"]


def test_it_is_healthy_when_new_and_after_closing(tenants):
    tenants.check()
    tenants.close()
    tenants.check()
    assert tenants.tokens() == []
