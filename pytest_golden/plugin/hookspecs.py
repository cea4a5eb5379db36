"""The hooks that a conftest or another plugin may implement."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import pytest

# Not lazy imports: pluggy reads every name of this module, which would load them.
if TYPE_CHECKING:
    from pytest_golden.checks.base import CheckType
    from pytest_golden.models.answers import Answer
    from pytest_golden.models.results import Check, Result
    from pytest_golden.models.runs import Report


def pytest_golden_checks(  # type: ignore[empty-body]
    config: pytest.Config,
) -> Mapping[str, CheckType | Callable[[Any, Answer], bool | Check]]:
    """Return check types, or functions of `(arguments, answer)`, by their key under `expected`."""


def pytest_golden_result(result: Result, config: pytest.Config) -> None:
    """Receive each selected item's redacted result, once. Under xdist: on the controller."""


def pytest_golden_verdict(report: Report, config: pytest.Config) -> None:
    """Receive the finished run. Under xdist this runs on the controller."""
