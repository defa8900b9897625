"""Errors whose message is meant for the user or the model: it names the cause and the fix."""


class PageoutError(Exception):
    """The base of every error that Pageout raises on purpose."""


class BadInput(PageoutError, ValueError):
    """An argument, a history, a file or a setting is not valid."""


class StoreError(PageoutError):
    """The store cannot be read or written."""


class NewerFormat(StoreError):
    """A later release wrote the store."""
