"""Creation of a run's target and judge from the settings, or from the values of fixtures."""

import asyncio
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from typing import NoReturn

from pytest_golden.config.endpoints import EndpointSettings
from pytest_golden.config.overrides import apply_override
from pytest_golden.config.secrets import find_endpoint_secrets
from pytest_golden.core.errors import InputError, MeasurementError
from pytest_golden.judges.base import Judge, JudgeContext
from pytest_golden.judges.factory import create_judge, validate_judge, wrap_judge_function
from pytest_golden.runner.plan import NO_TARGET_MESSAGE, RunPlan
from pytest_golden.targets.base import Target, TargetContext
from pytest_golden.targets.factory import (
    create_target,
    find_target_function,
    validate_target,
    wrap_target_function,
)
from pytest_golden.targets.workdir import WorkdirConfig


class EndpointFactory:
    """The future from `register_secrets` must complete once all outputs redact the secrets."""

    def __init__(
        self, plan: RunPlan, register_secrets: Callable[[Iterable[str]], Future[None]]
    ) -> None:
        self._plan = plan
        self._settings = plan.settings
        self._register_secrets = register_secrets

        def register_on_loop(secrets: Iterable[str]) -> asyncio.Future[None]:
            return asyncio.wrap_future(register_secrets(secrets))

        directory = plan.settings.directory
        self._target_context = TargetContext(plan.root, directory, register_on_loop)
        self._judge_context = JudgeContext(directory, register_on_loop)

    def validate_endpoints(self) -> None:
        """Raise InputError if a configured endpoint that the run uses cannot be loaded."""
        if self._plan.evidence == "live":
            validate_target(self._settings.target, self._target_context, self._plan.registry)
        if not self._settings.is_judge_disabled:
            validate_judge(self._settings.judge, self._judge_context, self._plan.registry)

    def create_target(self, value: object) -> tuple[Target, WorkdirConfig]:
        """Return the target for a function, an ASGI app, a string or settings."""
        if self._plan.evidence != "live":
            value = _reject_request
        if value is None:
            raise InputError(NO_TARGET_MESSAGE)
        if function := find_target_function(value):
            settings = self._settings.target.model_copy(update={"command": None})
            target = wrap_target_function(function, settings, self._target_context)
        else:
            settings = self._apply_override(self._settings.target, value, "golden_target")
            target = create_target(settings, self._target_context, self._plan.registry)
        return target, WorkdirConfig(settings, self._plan.root)

    def create_judge(self, value: object) -> Judge | None:
        """Return the judge for a function, a string or settings, or None if there is none."""
        if value is None or self._settings.is_judge_disabled:
            return None
        if callable(value):
            return wrap_judge_function(value, self._settings.judge)
        settings = self._apply_override(self._settings.judge, value, "golden_judge")
        return create_judge(settings, self._judge_context, self._plan.registry)

    def _apply_override[S: EndpointSettings](self, settings: S, value: object, name: str) -> S:
        merged = apply_override(settings, value, name, self._settings.directory)
        self._register_secrets(find_endpoint_secrets(merged)).result()
        return merged


def _reject_request(question: str) -> NoReturn:
    raise MeasurementError("a replay calls no target")
