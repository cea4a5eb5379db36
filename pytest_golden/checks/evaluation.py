"""Evaluation of an item's checks, away from the event loop that measures latency."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

from pytest_golden.checks.base import CHECK_TYPES, CheckContext, CheckType
from pytest_golden.core.batching import BatchExecutor
from pytest_golden.core.concurrency import call_function
from pytest_golden.core.errors import MeasurementError
from pytest_golden.core.registry import Registry, report_extension_errors
from pytest_golden.models.answers import Answer
from pytest_golden.models.results import Check

CUSTOM_CHECK_TIMEOUT_SECONDS = 120

# One thread: more would only compete with the event loop for the interpreter lock.
_executor = BatchExecutor("golden-checks")


@dataclass(frozen=True)
class FunctionCheck(CheckType):
    """Adapt a function of `(arguments, answer)` to the protocol."""

    function: Callable[[Any, Answer], Any]

    def check_answer(self, arguments: Any, context: CheckContext) -> Any:
        return self.function(arguments, context.answer)


def register_checks(registry: Registry, checks: Mapping[str, Any], source: str) -> None:
    """Register check types and plain check functions by name."""
    for name, check in checks.items():
        is_function = callable(check) and not hasattr(check, "check_answer")
        registry.register_extension(
            CHECK_TYPES, name, FunctionCheck(check) if is_function else check, source
        )


def get_argument_validators(registry: Registry) -> dict[str, Callable[[Any], None]]:
    """Return a function for each custom check that raises InputError for invalid arguments."""

    def validate_arguments(name: str, arguments: Any) -> None:
        with report_extension_errors(CHECK_TYPES, name):
            registry.get(CHECK_TYPES, name).validate_arguments(arguments)

    names = [name for name in registry.list_names(CHECK_TYPES) if name not in CHECK_TYPES.builtins]
    return {name: partial(validate_arguments, name) for name in names}


async def evaluate_checks(context: CheckContext, registry: Registry, checks: list[Check]) -> None:
    """Append the built-in and custom checks to `checks`, which keeps them if a later one raises."""

    def evaluate_builtin_checks() -> None:
        for name in CHECK_TYPES.builtins:
            output = registry.get(CHECK_TYPES, name).check_answer(context.item.expected, context)
            checks.extend(cast("Iterable[Check]", output))

    await _executor.submit_call(evaluate_builtin_checks)
    for name in context.item.custom:
        checks += await _evaluate_custom_check(name, registry.get(CHECK_TYPES, name), context)


async def _evaluate_custom_check(
    name: str, check_type: CheckType, context: CheckContext
) -> list[Check]:
    arguments = context.item.custom[name]

    def evaluate_check() -> object:
        output = check_type.check_answer(deepcopy(arguments), context)
        # A generator's body must also run in this thread, under the timeout.
        return list(output) if isinstance(output, Iterator) else output

    try:
        output = await call_function(evaluate_check, CUSTOM_CHECK_TIMEOUT_SECONDS)
    except MeasurementError as error:
        raise MeasurementError(f"the check {name} raised an error: {error}", error.code) from None
    if isinstance(output, bool):
        output = Check(passed=output)
    checks = list(output) if isinstance(output, list | tuple) else [output]
    # An empty list would pass with nothing checked.
    if not checks or not all(isinstance(check, Check) for check in checks):
        raise MeasurementError(
            f"the check {name} returned {type(output).__name__}; "
            "return True, False, a Check or a non-empty list of Check"
        )
    return [
        Check(
            name=name,
            passed=check.passed,
            reason=check.reason or f"{'meets' if check.passed else 'fails'} {name}: {arguments}",
        )
        for check in checks
    ]
