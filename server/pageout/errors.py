"""Errors whose message is meant for the user or the model: it names the cause and the fix."""


class PageoutError(Exception):
    pass


class BadInput(PageoutError, ValueError):
    pass


class StoreError(PageoutError):
    pass
