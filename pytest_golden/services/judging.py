"""The configured judge, for a command that calls it outside a run."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from contextlib import aclosing

from pytest_golden.config.loader import load_settings
from pytest_golden.config.options import OptionValues
from pytest_golden.config.secrets import create_redactor, find_settings_secrets
from pytest_golden.core.errors import ErrorCode, InputError, MeasurementError
from pytest_golden.judges.base import Judge, JudgeContext
from pytest_golden.judges.factory import create_judge
from pytest_golden.models.answers import Answer
from pytest_golden.models.items import Item
from pytest_golden.models.results import Judgement
from pytest_golden.parsing.diagnostics import DiagnosticCollector
from pytest_golden.runner.plan import generate_run_id
from pytest_golden.services.project import ProjectContext
from pytest_golden.transport.client import RetryCounter

type GradingResult = Judgement | MeasurementError


class JudgeSession:
    """`overrides` maps option names such as `judge-model` to values."""

    def __init__(self, project: ProjectContext, overrides: OptionValues) -> None:
        diagnostics = DiagnosticCollector()
        options = {**project.options, **overrides}
        settings = load_settings(project.root, options, diagnostics, uses_target=False)
        diagnostics.raise_on_errors()
        assert settings, "load_settings adds a diagnostic when it returns None"
        self.settings = settings.judge
        self.is_disabled = settings.is_judge_disabled
        if not (self.settings.is_configured or self.is_disabled):
            raise InputError(
                "there is no judge; put its url under `judge:` in golden.config.yaml, or set "
                "GOLDEN_JUDGE (a golden_judge fixture is seen only by pytest)",
                ErrorCode.MISSING_VALUE,
            )
        self.redactor = create_redactor(settings)
        self.redactor.add_secrets(find_settings_secrets(project.settings))
        self.circuit_open_reason: str | None = None
        self._registry = project.registry
        self._context = JudgeContext(settings.directory, self._register_secrets)

    def grade_answers(
        self, cases: Sequence[tuple[Item, Answer]], on_progress: Callable[[], object] = lambda: None
    ) -> list[GradingResult]:
        """Return the judgement or the error for each case, in order."""
        if self.is_disabled:
            raise InputError("the judge is disabled, by `judge: none` or an option")
        with self.redactor.redact_errors():
            judge = create_judge(self.settings, self._context, self._registry)
        return asyncio.run(self._grade_concurrently(judge, cases, on_progress))

    async def _grade_concurrently(
        self, judge: Judge, cases: Sequence[tuple[Item, Answer]], on_progress: Callable[[], object]
    ) -> list[GradingResult]:
        results: dict[int, GradingResult] = {}
        pending_cases, run_id = enumerate(cases), generate_run_id()

        async def grade_pending_cases() -> None:
            for index, (item, answer) in pending_cases:
                try:
                    results[index] = await judge.grade_answer(
                        item, answer, f"{run_id}/{index}", RetryCounter()
                    )
                except MeasurementError as error:
                    results[index] = error
                on_progress()

        async with aclosing(judge):
            await asyncio.gather(*(grade_pending_cases() for _ in range(self.settings.concurrency)))
        self.circuit_open_reason = judge.circuit_open_reason
        return [results[index] for index in range(len(cases))]

    async def _register_secrets(self, secrets: Iterable[str]) -> None:
        self.redactor.add_secrets(secrets)
