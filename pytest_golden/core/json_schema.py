"""Offline JSON Schema validation. Remote references are never fetched."""

import difflib
import functools
from collections.abc import Iterator
from typing import Any

from jsonschema import Draft202012Validator, SchemaError, ValidationError
from jsonschema.exceptions import best_match
from jsonschema.protocols import Validator
from jsonschema.validators import extend, validator_for
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from pytest_golden.core.errors import ErrorCode, MeasurementError
from pytest_golden.core.patterns import REGEX_TIMEOUT_SECONDS, search_regex

_MAX_MESSAGE_LENGTH = 300
# These are valid, and must not be reported as misspellings of keywords that have a validator.
_KEYWORDS_WITHOUT_VALIDATOR = (
    "$defs",
    "$dynamicAnchor",
    "minContains",
    "maxContains",
    "exclusiveMinimum",
    "exclusiveMaximum",
)


def validate_schema(schema: dict[str, Any]) -> None:
    """Raise ValueError if `schema` is invalid or cannot be enforced offline."""
    validator_class = _get_validator_class(schema)
    try:
        validator_class.check_schema(schema)
    except SchemaError as error:
        raise ValueError(f"is not a JSON Schema at {error.json_path}: {error.message}") from None
    resource = Resource.from_contents(schema, default_specification=DRAFT202012)
    for subschema in _iter_subschemas(resource):
        _validate_keywords(subschema, validator_class)


def find_schema_violation(schema: dict[str, Any], value: Any) -> str | None:
    """Return a message for the most relevant violation of `schema` by `value`, or None."""
    validator_class = _add_pattern_timeout(_get_validator_class(schema))
    # With the default registry, a validator downloads unresolved references.
    validator = validator_class(
        schema, registry=Registry(), format_checker=validator_class.FORMAT_CHECKER
    )
    try:
        violation = best_match(validator.iter_errors(value))
    except Unresolvable as error:
        message = f"the schema does not contain the $ref {error.ref}"
        raise MeasurementError(message, ErrorCode.NOT_FOUND) from None
    except TimeoutError:
        message = f"a schema pattern exceeded the timeout of {REGEX_TIMEOUT_SECONDS} s"
        raise MeasurementError(message, ErrorCode.TIMEOUT) from None
    if not violation:
        return None
    # The message quotes `value`, which may be the entire answer.
    if len(violation.message) > _MAX_MESSAGE_LENGTH:
        return f"at {violation.json_path}, {violation.validator} is not met"
    return f"at {violation.json_path}, {violation.message}"


@functools.cache
def _add_pattern_timeout(validator_class: type[Validator]) -> Any:
    """Return a variant of `validator_class` whose `pattern` keyword has a timeout."""

    def validate_pattern(
        _validator: Validator, pattern: str, value: object, _schema: object
    ) -> Iterator[ValidationError]:
        if isinstance(value, str) and not search_regex(pattern, value):
            yield ValidationError(f"{value!r} does not match {pattern!r}")

    return extend(validator_class, {"pattern": validate_pattern})  # type: ignore[no-untyped-call]


def _get_validator_class(schema: dict[str, Any]) -> type[Validator]:
    has_dialect = isinstance(schema.get("$schema"), str)
    return validator_for(schema if has_dialect else {}, default=Draft202012Validator)


def _iter_subschemas(resource: Resource[Any]) -> Iterator[dict[str, Any]]:
    if isinstance(resource.contents, dict):
        yield resource.contents
        for subresource in resource.subresources():
            yield from _iter_subschemas(subresource)


def _validate_keywords(schema: dict[str, Any], validator_class: type[Validator]) -> None:
    """Raise ValueError for a keyword that `validator_class` would fetch or silently ignore."""
    if not str(schema.get("$ref", "#")).startswith("#"):
        raise ValueError(
            f"refers to {schema['$ref']}, which is never fetched; put that schema under $defs"
        )
    if "format" in schema and schema["format"] not in validator_class.FORMAT_CHECKER.checkers:
        raise ValueError(
            f"has the format {schema['format']!r}, which cannot be checked here; use a pattern"
        )
    valid_keywords = [*validator_class.VALIDATORS, *_KEYWORDS_WITHOUT_VALIDATOR]
    for keyword in schema.keys() - valid_keywords:
        if matches := difflib.get_close_matches(keyword, valid_keywords, n=1, cutoff=0.75):
            raise ValueError(f"has the unknown keyword {keyword!r}; did you mean {matches[0]!r}?")
