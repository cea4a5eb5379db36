"""The interfaces of a target and of a target kind."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from pytest_golden.config.endpoints import (
    TARGET_ENTRY_POINT_GROUP,
    TargetSettings,
)
from pytest_golden.core.registry import ExtensionPoint
from pytest_golden.models.answers import Answer, Request
lazy from pytest_golden.transport.client import RetryCounter


class Target(ABC):
    """A target as the runner calls it. It enforces its own timeout and size limits."""

    @abstractmethod
    async def ask(self, request: Request, retries: RetryCounter) -> Answer:
        """Return the answer. Raises MeasurementError if there is no complete one."""

    @property
    def circuit_open_reason(self) -> str | None:
        """Return why requests are no longer sent, if they are not."""
        return None

    async def aclose(self) -> None:  # noqa: B027 (optional)
        """Release connections and other resources."""


@dataclass(frozen=True)
class TargetContext:
    """What a target kind can use besides its settings."""

    root_directory: Path
    settings_directory: Path
    # Await this with each credential that is obtained at run time, so that it is redacted.
    register_secrets: Callable[[Iterable[str]], Awaitable[None]]


class TargetKind(Protocol):
    """A way to reach a target, which `kind:` or `--golden-target=KIND:ADDRESS` selects."""

    def validate_settings(self, settings: TargetSettings, context: TargetContext) -> None:
        """Raise ValueError before the run starts if `settings` cannot work."""
        return

    def create_target(self, settings: TargetSettings, context: TargetContext) -> object:
        """Return a function that answers a question, or an object with `ask` and `aclose`."""
        raise NotImplementedError


TARGET_KINDS = ExtensionPoint[TargetKind](
    "target kind",
    TARGET_ENTRY_POINT_GROUP,
    TargetKind,
    {
        "url": "pytest_golden.targets.http:HttpTargetKind",
        "python": "pytest_golden.targets.function:FunctionTargetKind",
        "asgi": "pytest_golden.targets.asgi:AsgiTargetKind",
        "command": "pytest_golden.targets.command:CommandTargetKind",
    },
    reserved_names=frozenset({"exec", "http", "https"}),
)
