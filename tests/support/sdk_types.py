"""Builds and checks JSON by the request types of the installed SDKs."""

import types
import typing
from collections import abc
from functools import cache

import typing_extensions

_WRAPPERS = (typing.Annotated, typing_extensions.Required, typing_extensions.NotRequired)
_SIMPLEST = {str: "x", int: 1, float: 1.0, bool: True, object: {}, type(None): None}


def _bare(hint):
    while typing.get_origin(hint) in _WRAPPERS:
        hint = typing.get_args(hint)[0]
    return hint


def members(hint):
    """The alternatives of a union, or else the type itself."""
    hint = _bare(hint)
    if typing.get_origin(hint) in (typing.Union, types.UnionType):
        return [member for alternative in typing.get_args(hint) for member in members(alternative)]
    return [hint]


@cache
def fields(shape):
    return typing_extensions.get_type_hints(shape, include_extras=True)


def _required(shape):
    return [key for key, hint in fields(shape).items() if typing.get_origin(hint) is typing_extensions.Required]


def _is_list(hint):
    origin = typing.get_origin(hint)
    return origin in (list, abc.Iterable, abc.Sequence) or getattr(origin, "__name__", "") == "SequenceNotStr"


def by_tag(*hints, tag="type"):
    """Each object type of these unions, or of lists of them, by the value of its tag."""
    found = {}
    for member in [member for hint in hints for member in members(hint)]:
        if _is_list(member):
            found = by_tag(*typing.get_args(member), tag=tag) | found
        elif typing_extensions.is_typeddict(member):
            for value in typing.get_args(members(fields(member)[tag])[0]):
                found.setdefault(value, member)
    return found


def instance(hint):
    """The simplest value of a type, with one item in each list."""
    hint = members(hint)[0]
    if typing_extensions.is_typeddict(hint):
        keys = [key for key in fields(hint) if key == "type" or key in _required(hint)]
        return {key: instance(fields(hint)[key]) for key in keys}
    if typing.get_origin(hint) is typing.Literal:
        return typing.get_args(hint)[0]
    if _is_list(hint):
        return [instance(typing.get_args(hint)[0])]
    if typing.get_origin(hint) is dict:
        return {}
    return _SIMPLEST[hint]


def conforms(value, hint):
    """Whether a value has this type, with every required key and no unknown one."""
    return any(_is_a(value, member) for member in members(hint))


def _is_a(value, hint):
    if typing_extensions.is_typeddict(hint):
        if not isinstance(value, dict) or not set(_required(hint)) <= value.keys() <= fields(hint).keys():
            return False
        return all(conforms(item, fields(hint)[key]) for key, item in value.items())
    if typing.get_origin(hint) is typing.Literal:
        return value in typing.get_args(hint)
    if _is_list(hint):
        return isinstance(value, list) and all(conforms(item, typing.get_args(hint)[0]) for item in value)
    return isinstance(value, typing.get_origin(hint) or hint)
