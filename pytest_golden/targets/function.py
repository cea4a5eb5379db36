"""A target that is a Python function."""

import inspect
import pkgutil
import sys
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from pytest_golden.config.endpoints import TargetSettings
from pytest_golden.core.concurrency import call_function, close_extension
from pytest_golden.core.errors import ErrorCode, InputError, MeasurementError, format_error
from pytest_golden.models.answers import Answer, Request, get_byte_size, validate_answer_size
from pytest_golden.targets.base import Target, TargetContext, TargetKind
from pytest_golden.targets.timing import compute_elapsed_ms
from pytest_golden.transport.client import RetryCounter


class FunctionTarget(Target):
    """An adapter for a function that takes the question and, optionally, the `Request`."""

    def __init__(
        self,
        function: Callable[..., Any],
        timeout_seconds: float,
        close_callback: Callable[[], Any] | None = None,
    ) -> None:
        self._function = function
        self._timeout_seconds = timeout_seconds
        self._close_callback = close_callback
        self._request_parameter_name = _find_request_parameter(function)

    async def ask(self, request: Request, retries: RetryCounter) -> Answer:
        keyword_arguments = {}
        if self._request_parameter_name:
            # Copied, so that a function that mutates `request.vars` cannot affect later attempts.
            keyword_arguments[self._request_parameter_name] = request.model_copy(deep=True)
        start_time = time.perf_counter()
        bound_function = partial(self._function, request.question, **keyword_arguments)
        answer = _convert_to_answer(await call_function(bound_function, self._timeout_seconds))
        validate_answer_size(get_byte_size(answer.text))
        latency_ms = answer.latency_ms or compute_elapsed_ms(start_time)
        return answer.model_copy(update={"latency_ms": latency_ms})

    async def aclose(self) -> None:
        if self._close_callback:
            await close_extension(self._close_callback, self._timeout_seconds)


class FunctionTargetKind(TargetKind):
    def validate_settings(self, settings: TargetSettings, context: TargetContext) -> None:
        self.create_target(settings, context)

    def create_target(self, settings: TargetSettings, context: TargetContext) -> Target:
        function = import_function(str(settings.python), context.root_directory, "python")
        return FunctionTarget(function, settings.timeout)


def import_function(import_path: str, root_directory: Path, prefix: str) -> Callable[..., Any]:
    """Import `import_path` (`module:name`) from the installed packages, then `root_directory`.

    Error messages name the target as `prefix:import_path`.
    """
    if str(root_directory) not in sys.path:
        sys.path.append(str(root_directory))
    try:
        function: Callable[..., Any] = pkgutil.resolve_name(import_path)
    except Exception as error:
        raise InputError(
            f"the target {prefix}:{import_path} cannot be imported: {format_error(error)}",
            ErrorCode.INVALID_VALUE,
        ) from None
    if not callable(function):
        raise InputError(
            f"the target {prefix}:{import_path} cannot be called", ErrorCode.INVALID_VALUE
        )
    return function


def _find_request_parameter(function: Callable[..., Any]) -> str | None:
    """Return the first parameter after the question that is required or is named `request`."""
    for parameter in list(inspect.signature(function).parameters.values())[1:]:
        is_keyword = parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
        if is_keyword and (parameter.name == "request" or parameter.default is parameter.empty):
            return parameter.name
    return None


def _convert_to_answer(value: object) -> Answer:
    if isinstance(value, str):
        return Answer(value)
    if isinstance(value, Mapping):
        return Answer(**value)
    if isinstance(value, Answer):
        return value
    raise MeasurementError(
        f"the function returned {type(value).__name__}, not text or an Answer",
        ErrorCode.INVALID_RESPONSE,
    )
