"""Dry runs, which test an item's checks against a stub target: `--red` and `--green`."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pytest_golden.checks.text import TEXT_CHECK_KEYS
from pytest_golden.config.settings import Settings
from pytest_golden.core.errors import MeasurementError
from pytest_golden.models.answers import Answer, Request
from pytest_golden.models.items import Item
from pytest_golden.models.results import Attempt, Check
from pytest_golden.models.state_checks import StateCheck
from pytest_golden.runner.attempt_runner import AttemptRunner
from pytest_golden.runner.limiter import SemaphoreLimiter
from pytest_golden.services.validation.findings import (
    LintCode,
    ValidationFinding,
    create_item_finding,
)
from pytest_golden.targets.base import Target
from pytest_golden.targets.workdir import WorkdirConfig
from pytest_golden.transport.client import RetryCounter

# Every observation is present, so that a check on one fails instead of raising an error.
_EMPTY_ANSWER = Answer(
    "",
    **dict.fromkeys(("sources", "passages", "steps", "tool_calls"), ()),
    **dict.fromkeys(("conversation_id", "diff", "stderr"), ""),
    cached=False,
    usage={},
    first_text_ms=0,
    latency_ms=0,
)


@dataclass
class _StubTarget(Target):
    """A target that returns an empty answer or, in the last turn, the output of `solution`."""

    workdir_config: WorkdirConfig
    solution: str
    turn_count: int
    solution_error: str | None = None

    async def ask(self, request: Request, retries: RetryCounter) -> Answer:
        if not self.solution or len(request.earlier) + 1 < self.turn_count:
            return _EMPTY_ANSWER
        assert request.workdir, "an item with a solution has a work directory"
        try:
            output = await self.workdir_config.run_script(
                "solution", self.solution, request.workdir
            )
        except MeasurementError as error:
            self.solution_error = str(error)
            raise
        return _EMPTY_ANSWER.model_copy(update={"text": output})


class _DryRunner:
    """A runner of attempts against a stub target, without a judge or custom checks."""

    def __init__(self, settings: Settings, workdir_config: WorkdirConfig) -> None:
        self._limiter = SemaphoreLimiter(settings)
        self._workdir_config = workdir_config

    async def run_attempt(self, item: Item, *, should_run_solution: bool) -> Attempt:
        solution = item.solution if should_run_solution else ""
        target = _StubTarget(self._workdir_config, solution, len(item.turn_items))
        # A setup script makes the attempt get a work directory and the lock on external state.
        setup = item.setup or (":" if should_run_solution else "")
        item = item.model_copy(update={"custom": {}, "turn_custom": {}, "setup": setup})
        runner = AttemptRunner(
            limiter=self._limiter,
            target=target,
            run_id="validate",
            workdir_config=self._workdir_config,
        )
        attempt = await runner.run_attempt(item, 1)
        return attempt.model_copy(update={"error": target.solution_error or attempt.error})


def run_dry_runs(
    items: Sequence[Item],
    settings: Settings,
    root: Path,
    *,
    should_run_red: bool,
    should_run_green: bool,
) -> list[ValidationFinding]:
    """Run the selected dry runs of `items` concurrently, and return their findings."""
    workdir_config = WorkdirConfig(settings.target.model_copy(update={"keep_failed": False}), root)
    runner = _DryRunner(settings, workdir_config)

    async def gather_findings() -> list[ValidationFinding | None]:
        coroutines = []
        for item in items:
            if should_run_red:
                coroutines.append(_check_without_solution(runner, item))
            if should_run_green:
                coroutines.append(_check_with_solution(runner, item))
        return await asyncio.gather(*coroutines)

    # A failing setup script gives the same finding in both dry runs; report it once.
    return list(dict.fromkeys(filter(None, asyncio.run(gather_findings()))))


async def _check_without_solution(runner: _DryRunner, item: Item) -> ValidationFinding | None:
    """Return a finding unless a check of `item` fails on an empty answer (`--red`)."""
    attempt = await runner.run_attempt(item, should_run_solution=False)
    if attempt.error:
        return create_item_finding(item, "error", LintCode.DRY_RUN_ERROR, attempt.error)
    # The check `answer` fails on an empty answer for every item, so it is ignored.
    if any(check.failed and check.name != "answer" for check in attempt.checks):
        return None
    if not (item.needs_judge or item.custom or item.turn_custom):
        message = (
            "NO-SIGNAL: its checks pass with no agent and an empty answer, so it measures nothing"
        )
        return create_item_finding(item, "error", LintCode.NO_SIGNAL, message)
    if item.state_checks:
        message = (
            "its state checks pass with no agent, "
            "so the result depends only on a judge or a custom check"
        )
        return create_item_finding(item, "warning", LintCode.STATE_CHECKS_ALREADY_PASS, message)
    return None


async def _check_with_solution(runner: _DryRunner, item: Item) -> ValidationFinding | None:
    """Return a finding unless the solution of `item` passes its checks (`--green`)."""
    if not item.solution:
        if not item.state_checks:
            return None
        message = "has no solution, so nothing shows that its state checks can pass"
        return create_item_finding(item, "warning", LintCode.MISSING_SOLUTION, message)
    attempt = await runner.run_attempt(item, should_run_solution=True)
    # With an answer and no checks, the error only means that no check applied.
    if attempt.error and (attempt.checks or not attempt.answer):
        return create_item_finding(item, "error", LintCode.DRY_RUN_ERROR, attempt.error)
    checks = _select_solution_checks(item, attempt)
    if not checks:
        message = "no check applies to what its solution does"
        return create_item_finding(item, "warning", LintCode.UNCHECKED_SOLUTION, message)
    if failure_reasons := "; ".join(check.reason for check in checks if check.failed):
        message = f"the solution does not pass: {failure_reasons}"
        return create_item_finding(item, "error", LintCode.FAILING_SOLUTION, message)
    return None


def _select_solution_checks(item: Item, attempt: Attempt) -> list[Check]:
    """Return the last turn's state checks, and its text checks if the solution printed text."""
    check_names = set(StateCheck.model_fields)
    if attempt.answer and attempt.answer.text.strip():
        check_names.update(TEXT_CHECK_KEYS)
    last_turn = len(item.turns) or None
    return [
        check for check in attempt.checks if check.name in check_names and check.turn == last_turn
    ]
