"""Check arguments against a pydantic model, with errors that a person or a model can act on."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from pageout.errors import BadInput

Model = TypeVar("Model", bound=BaseModel)

_CAUSES_SHOWN = 5
_NAME_CHARS = 80
_REQUIREMENT = "Input should be "


def validated(model: type[Model], given: Mapping[str, Any], operation: str) -> Model:
    try:
        return model.model_validate(given)
    except ValidationError as error:
        errors = error.errors()
    own_error = errors[0].get("ctx", {}).get("error")
    if isinstance(own_error, BadInput):
        raise own_error
    causes = "; ".join(map(_cause, errors[:_CAUSES_SHOWN]))
    raise BadInput(f"Wrong arguments for {operation}. {causes}. It takes {', '.join(model.model_fields)}.")


def _cause(error: ErrorDetails) -> str:
    name = ".".join(map(str, error["loc"]))[:_NAME_CHARS]
    message = error["msg"]
    if message.startswith(_REQUIREMENT):
        return f"{name} must be {message.removeprefix(_REQUIREMENT)}"
    return f"{name}: {message}"
