"""Conversion of pydantic validation errors to messages with a key path, a remedy and a code."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from pytest_golden.core.errors import ErrorCode
from pytest_golden.core.text import format_suggestion
from pytest_golden.parsing.diagnostics import KeyPath

_MESSAGE_TEMPLATES = {
    "missing": "is missing; add it",
    "string_type": "must be text; put quotes around text that holds a colon or brackets",
    "dict_type": "must be a mapping of `key: value` entries",
    "model_type": "must be a mapping of `key: value` entries",
    "too_short": "is empty; fill it in or remove it",
    "bool_parsing": "must be true or false, or yes or no",
    "int_parsing": "must be an integer",
    "float_parsing": "must be a number",
    "string_pattern_mismatch": "must be written as module:name",
    "path_type": "must be the path of a file",
    "greater_than": "is out of range; use more than {gt:g}",
    "greater_than_equal": "is out of range; use at least {ge:g}",
    "less_than_equal": "is out of range; use at most {le:g}",
    "literal_error": "is {input!r}; use {expected}",
    "value_error": "{error}",
}


class FieldError(NamedTuple):
    key_path: KeyPath
    message: str
    code: ErrorCode


def explain_validation_error(
    error: ValidationError, model: type[BaseModel], root_name: str, extra_keys: Iterable[str] = ()
) -> Iterator[FieldError]:
    """Yield a `FieldError` for each error in `error`, which validating `model` raised.

    `root_name` is the subject of a message that has no key. `extra_keys` are additional
    suggestions for an unknown key.
    """
    error_details = error.errors(include_url=False)
    # Pydantic also reports a list as too short when its entries are invalid.
    parent_paths = {
        details["loc"][:length]
        for details in error_details
        for length in range(len(details["loc"]))
    }
    for details in error_details:
        key_path = details["loc"]
        if details["type"] == "extra_forbidden":
            parent_model = _find_nested_model(model, key_path[:-1])
            message = format_unknown_key(str(key_path[-1]), parent_model, extra_keys)
            yield FieldError(key_path, message, ErrorCode.UNKNOWN_KEY)
        elif key_path not in parent_paths:
            keys = [key for key in key_path if isinstance(key, str) and key[:1] not in "<["]
            message = f"{'.'.join(keys) or root_name} {_format_error_details(details)}"
            is_missing = details["type"] in ("missing", "too_short") or details["input"] is None
            code = ErrorCode.MISSING_VALUE if is_missing else ErrorCode.INVALID_VALUE
            yield FieldError(key_path, message, code)


def format_unknown_key(key: str, model: type[BaseModel], extra_keys: Iterable[str] = ()) -> str:
    """Return the message for a `key` that `model` lacks, with its parent key or a similar key."""
    for name, field in model.model_fields.items():
        nested_models = iter_model_types(field.annotation)
        if any(key in nested_model.model_fields for nested_model in nested_models):
            return f"unknown key {key!r} here; it belongs under {name}"
    return f"unknown key {key!r}; {format_suggestion(key, [*model.model_fields, *extra_keys])}"


def iter_model_types(annotation: object) -> Iterator[type[BaseModel]]:
    """Yield the pydantic models in `annotation` and, recursively, in its type arguments."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from iter_model_types(argument)


def _format_error_details(details: ErrorDetails) -> str:
    if details["input"] is None:
        return _MESSAGE_TEMPLATES["too_short"]
    if template := _MESSAGE_TEMPLATES.get(details["type"]):
        return template.format(input=str(details["input"]), **details.get("ctx", {}))
    return details["msg"].replace("Input should", "must")


def _find_nested_model(model: type[BaseModel], key_path: KeyPath) -> type[BaseModel]:
    candidates = [model]
    for key in map(str, key_path):
        # A tag such as <word> identifies a union member by its only field.
        field_name = key.strip("<>")
        matches = [candidate for candidate in candidates if field_name in candidate.model_fields]
        if matches:
            candidates = matches[:1]
            if field := matches[0].model_fields.get(key):
                candidates = list(iter_model_types(field.annotation)) or candidates
    return candidates[0]
