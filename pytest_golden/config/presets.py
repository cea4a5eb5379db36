"""Merging of a target's settings with its preset, and validation of the merged settings."""

import functools
from collections.abc import Iterator
from importlib import resources

import yaml

from pytest_golden.config.endpoints import Body, TargetSettings
from pytest_golden.config.stream_rules import StreamRules
from pytest_golden.config.templates import find_placeholders
from pytest_golden.core.errors import ErrorCode, InputError


def apply_preset(settings: TargetSettings) -> TargetSettings:
    """Return `settings` with the defaults of its preset, and `extra_body` merged into `body`."""
    preset = _load_preset(settings.preset)
    if settings.command and settings.preset == "orchestrate":  # the default preset is for HTTP
        preset = TargetSettings(stream=StreamRules(framing="ndjson"))
    method = settings.method or preset.method or "POST"
    update = {
        "method": method,
        "path": settings.path or preset.path,
        "headers": preset.headers | settings.headers,
        "body": None if method == "GET" else _merge_body(settings, preset),
        "message": settings.message or preset.message,
        "stream": settings.stream.merge_with_preset(preset.stream),
    }
    return settings.model_copy(update=update)


def find_target_errors(settings: TargetSettings) -> Iterator[tuple[tuple[str, ...], str]]:
    """Yield the key path and the message of each error in `settings` merged with its preset."""
    merged = apply_preset(settings)
    has_stream_settings = settings.stream.rules_by_key or settings.stream.framing
    is_plain_text = settings.command and not has_stream_settings
    if not merged.stream.text and not is_plain_text:
        yield ("stream", "text"), "stream has no text rule; add one, like `text: {path: answer}`"
    for key, rules in settings.stream.rules_by_key.items():
        if merged.stream.framing != "sse" and any(rule.event for rule in rules):
            message = f"stream.{key} has `event`, but only sse names its events; use `when`"
            yield ("stream", key), message
    if merged.body is None and (settings.body or settings.extra_body):
        yield ("method",), "a GET request has no body; put the placeholders in the url"
    templates = [merged.url, merged.path, merged.headers, merged.body, merged.command]
    placeholders = find_placeholders(templates)
    # A fixture that supplies the URL may also supply the model.
    if "model" in placeholders and not settings.model and (settings.url or settings.asgi):
        yield ("preset",), "the request needs a model; name it with `model:` beside `preset:`"
    if "conversation_id" in placeholders and not merged.stream.conversation_id:
        yield ("stream",), "the request has {{conversation_id}}; add stream.conversation_id"


def validate_target_settings(settings: TargetSettings) -> None:
    """Raise InputError if `settings` has errors.

    This is for settings from any source. The loader reports those of a file with line numbers.
    """
    if messages := [message for _, message in find_target_errors(settings)]:
        raise InputError(f"the target: {'; '.join(messages)}", ErrorCode.INVALID_VALUE)


@functools.cache
def _load_preset(name: str) -> TargetSettings:
    content = resources.files(__package__).joinpath("presets.yaml").read_bytes()
    return TargetSettings.model_validate(yaml.load(content, yaml.CSafeLoader)[name])


def _merge_body(settings: TargetSettings, preset: TargetSettings) -> Body:
    """Return the request body with `extra_body` applied, in which null removes a key."""
    base_body = preset.body if settings.body is None else settings.body
    body = (base_body or {}) | settings.extra_body
    removed_keys = {key for key, value in settings.extra_body.items() if value is None}
    return {key: value for key, value in body.items() if key not in removed_keys}
