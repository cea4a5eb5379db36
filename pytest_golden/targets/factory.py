"""Creation of a target from its settings, or from a user's function or ASGI app."""

import inspect
from collections.abc import Callable
from typing import Any

from pytest_golden.config.endpoints import TargetSettings
from pytest_golden.core.errors import InputError
from pytest_golden.core.registry import Registry, report_extension_errors
from pytest_golden.targets.base import TARGET_KINDS, Target, TargetContext
from pytest_golden.targets.function import FunctionTarget
from pytest_golden.transport.auth import create_tls_context
lazy from pytest_golden.targets.asgi import AsgiTarget

_ASGI_PARAMETER_COUNT = 3


def validate_target(settings: TargetSettings, context: TargetContext, registry: Registry) -> None:
    """Raise InputError if the configured target or its certificates cannot be loaded."""
    if name := settings.kind_name:
        with report_extension_errors(TARGET_KINDS, name):
            registry.get(TARGET_KINDS, name).validate_settings(settings, context)
    if settings.tls:
        create_tls_context(settings.tls)


def create_target(settings: TargetSettings, context: TargetContext, registry: Registry) -> Target:
    name = str(settings.kind_name)
    validate_target(settings, context, registry)
    with report_extension_errors(TARGET_KINDS, name):
        target = registry.get(TARGET_KINDS, name).create_target(settings, context)
    if isinstance(target, Target):
        return target
    if not (function := find_target_function(target)):
        raise InputError(
            f"target kind {name!r}: create_target returned {type(target).__name__}; "
            "return a function or an object with an ask method"
        )
    return FunctionTarget(function, settings.timeout, getattr(target, "aclose", None))


def find_target_function(value: object) -> Callable[..., Any] | None:
    """Return the `ask` method of `value`, or `value` itself if it is callable."""
    function = getattr(value, "ask", value)
    return function if callable(function) else None


def wrap_target_function(
    function: Callable[..., Any], settings: TargetSettings, context: TargetContext
) -> Target:
    if _is_asgi_app(function):
        return AsgiTarget(function, settings, context.register_secrets)
    return FunctionTarget(function, settings.timeout)


def _is_asgi_app(function: Callable[..., Any]) -> bool:
    """Return whether `function` requires scope, receive and send. A target takes at most two."""
    required_count = sum(
        parameter.default is parameter.empty and parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
        for parameter in inspect.signature(function).parameters.values()
    )
    return required_count == _ASGI_PARAMETER_COUNT
