"""Merging of a fixture's value into the settings of a target or a judge."""

from collections.abc import Mapping
from pathlib import Path

from pydantic import ValidationError

from pytest_golden.config.endpoints import (
    TARGET_KIND_KEYS,
    EndpointSettings,
    TargetSettings,
    parse_judge_string,
    parse_target_string,
)
from pytest_golden.core.errors import ErrorCode, InputError
from pytest_golden.parsing.validation_errors import explain_validation_error

# These apply to the entire run, which starts before any fixture is evaluated.
_RUN_LEVEL_KEYS = ("concurrency", "surfaces")
_MERGED_KEYS = ("headers", "cookies", "extra_body", "stream", "options")


def apply_override[S: EndpointSettings](
    settings: S, override: object, fixture_name: str, directory: Path
) -> S:
    """Return `settings` with a string or a mapping applied. Paths are relative to `directory`."""
    model = type(settings)
    if isinstance(override, model):
        return override
    if isinstance(override, str) and isinstance(settings, TargetSettings):
        override = parse_target_string(override) or {"url": override}
    elif isinstance(override, str):
        override = parse_judge_string(override)
    if not isinstance(override, Mapping):
        raise InputError(
            f"{fixture_name} returned {type(override).__name__}; "
            "return a URL, a function or a mapping of settings"
        )
    if key := next((key for key in _RUN_LEVEL_KEYS if key in override), None):
        raise InputError(f"{fixture_name} cannot set {key}; put it in golden.config.yaml")
    values = settings.model_dump()
    if override.keys() & TARGET_KIND_KEYS:
        remove_endpoint_keys(values, override.get("kind"))
    for key, value in override.items():
        is_merged = key in _MERGED_KEYS and isinstance(value, Mapping)
        values[key] = {**values.get(key, {}), **value} if is_merged else value
    try:
        merged = model.model_validate(values, context=directory)
    except ValidationError as error:
        messages = (field.message for field in explain_validation_error(error, model, "the value"))
        raise InputError(f"{fixture_name}: {'; '.join(messages)}") from None
    if not merged.is_configured:
        raise InputError(f"{fixture_name} returned settings without a url", ErrorCode.MISSING_VALUE)
    return merged


def remove_endpoint_keys(values: dict[str, object], new_kind: object) -> list[str]:
    """Delete the keys that another endpoint replaces, and return their names."""
    keys = list(TARGET_KIND_KEYS)
    if values.get("kind") != new_kind:
        keys += ["address", "options"]
    for key in keys:
        values.pop(key, None)
    return keys
