"""Run single attempts in this process, with a Python function as the target."""

import asyncio
from contextlib import asynccontextmanager
from pathlib import Path

from pytest_golden.checks.evaluation import register_checks
from pytest_golden.config.endpoints import JudgeSettings
from pytest_golden.core.registry import Registry
from pytest_golden.models.answers import Answer
from pytest_golden.models.items import Item
from pytest_golden.runner.attempt_runner import AttemptRunner
from pytest_golden.targets.function import FunctionTarget
from tests.support.judge_requests import create_model_judge


class FakeCoordinator:
    """Implement `Limiter` without limits, and the `EventSink` methods that an attempt calls."""

    def __init__(self):
        self.acquired_resources = []
        self.answers = []
        self.canary_results = []

    @asynccontextmanager
    async def hold_slot(self, resource):
        self.acquired_resources.append(resource.name.lower())
        yield

    async def record_answer(self, key, number, answer):
        self.answers.append(answer)

    async def record_canary(self, result):
        assert result.error_message is None
        self.canary_results.append(result)

    async def record_attempt(self, key, attempt):
        pass

    async def record_note(self, text):
        pass


def make_item(**fields):
    defaults = {} if "turns" in fields else {"question": "q0"}
    return Item(id="a", set_name="shop", path=Path(), line=1, **defaults | fields)


def run_with_attempt_runner(
    callback,
    target_function=None,
    *,
    judge_server=None,
    coordinator=None,
    checks=None,
    is_live=True,
):
    """Return the result of `await callback(runner)` for a new `AttemptRunner`."""
    coordinator = coordinator or FakeCoordinator()
    registry = Registry()
    register_checks(registry, checks or {}, "test")

    async def run_callback():
        judge = judge_server and create_model_judge(JudgeSettings(url=judge_server.url, retries=0))
        try:
            return await callback(
                AttemptRunner(
                    limiter=coordinator,
                    events=coordinator,
                    target=FunctionTarget(target_function, 5) if target_function else None,
                    judge=judge,
                    registry=registry,
                    run_id="run",
                    is_live=is_live,
                )
            )
        finally:
            if judge:
                await judge.aclose()

    return asyncio.run(run_callback())


def run_attempt(item, target_function=None, *, saved_answer=None, **runner_options):
    return run_with_attempt_runner(
        lambda runner: runner.run_attempt(item, 1, saved_answer), target_function, **runner_options
    )


def score_answer(expected, text="right", *, judge_server=None, **observations):
    """Run one live attempt in which the target answers `text`, and return the attempt."""
    return run_attempt(
        make_item(expected=expected),
        lambda _: Answer(text, **observations),
        judge_server=judge_server,
    )
