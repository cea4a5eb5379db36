"""Creation of a judge from its settings, or from a user's function."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from pytest_golden.config.endpoints import JudgeSettings
from pytest_golden.core.concurrency import call_function
from pytest_golden.core.errors import InputError
from pytest_golden.core.registry import Registry, report_extension_errors
from pytest_golden.judges.base import DEFAULT_JUDGE_KIND, JUDGE_KINDS, Judge, JudgeContext
from pytest_golden.judges.verdict_parser import validate_verdict
from pytest_golden.models.answers import Answer
from pytest_golden.models.items import Item
from pytest_golden.models.results import Judgement
from pytest_golden.transport.auth import create_tls_context
from pytest_golden.transport.client import RetryCounter

type JudgeFunction = Callable[[Item, Answer], Any]


class FunctionJudge(Judge):
    def __init__(self, name: str, function: JudgeFunction, settings: JudgeSettings) -> None:
        super().__init__(name, settings)
        self._function = function
        self._timeout_seconds = settings.timeout

    async def grade_answer(
        self, item: Item, answer: Answer, attempt_id: str, retries: RetryCounter
    ) -> Judgement:
        verdict = await call_function(partial(self._function, item, answer), self._timeout_seconds)
        if isinstance(verdict, Judgement):
            return verdict
        fields = dict(verdict) if isinstance(verdict, Mapping) else {}
        return validate_verdict(fields, repr(verdict))


def validate_judge(settings: JudgeSettings, context: JudgeContext, registry: Registry) -> None:
    """Raise InputError if the configured judge or its certificates cannot be loaded."""
    if settings.is_configured:
        name = settings.kind or DEFAULT_JUDGE_KIND
        with report_extension_errors(JUDGE_KINDS, name):
            registry.get(JUDGE_KINDS, name).validate_settings(settings, context)
    if settings.tls:
        create_tls_context(settings.tls)


def create_judge(settings: JudgeSettings, context: JudgeContext, registry: Registry) -> Judge:
    name = settings.kind or DEFAULT_JUDGE_KIND
    validate_judge(settings, context, registry)
    with report_extension_errors(JUDGE_KINDS, name):
        judge = registry.get(JUDGE_KINDS, name).create_judge(settings, context)
    if isinstance(judge, Judge):
        return judge
    if not callable(judge):
        raise InputError(
            f"judge kind {name!r}: create_judge returned {type(judge).__name__}; return a function"
        )
    return FunctionJudge(f"{name}:{settings.model or 'default'}", judge, settings)


def wrap_judge_function(function: JudgeFunction, settings: JudgeSettings) -> Judge:
    name = getattr(function, "__name__", type(function).__name__)
    return FunctionJudge(f"python:{name}", function, settings)
