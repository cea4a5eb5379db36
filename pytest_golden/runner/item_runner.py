"""One item of a run: its scheduled attempts, and the reruns that the gate requires."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, replace
from statistics import fmean

from pytest_golden.core.logs import logger
from pytest_golden.gate.baseline import build_baseline
from pytest_golden.gate.confirmation import ItemConfirmation
from pytest_golden.judges.base import JUDGE_CHECK_NAME
from pytest_golden.models.aggregation import aggregate_measurements
from pytest_golden.models.items import Item
from pytest_golden.models.results import (
    Attempt,
    ItemState,
    Result,
    Status,
    compute_item_status,
    encode_statuses,
)
from pytest_golden.models.runs import AnswerSource
from pytest_golden.runner.attempt_runner import AttemptRunner
from pytest_golden.runner.protocols import Assignment, WorkQueue

type AttemptsByNumber = Mapping[int, Attempt]


@dataclass(frozen=True)
class ItemRunner:
    attempt_runner: AttemptRunner
    queue: WorkQueue
    max_reruns: int
    answer_source: AnswerSource = "live"

    async def run_item(self, item: Item, assignment: Assignment) -> Result:
        judge_identity = self.attempt_runner.get_judge_identity(item)
        baseline = build_baseline(assignment.baseline_records, item.fingerprint, judge_identity)
        saved_attempts = assignment.saved_attempts
        if self.answer_source != "live":
            item = item.copy_with_attempt_count(len(saved_attempts))
        scheduled_attempts = await self._run_scheduled_attempts(item, saved_attempts)
        statuses = encode_statuses(scheduled_attempts)
        status = compute_item_status(statuses, item.required_pass_count)
        reruns: list[Attempt] = []
        if status is Status.ERROR:
            state = None
        elif item.known_failing:
            state = ItemState.WAIVED
        elif baseline.was_broken_with_judge and item.is_judged and not judge_identity:
            state = None  # the check that it failed may be the judge's, which is not run
        else:
            confirmation = ItemConfirmation(
                baseline, statuses, status is Status.PASSED, self.max_reruns
            )
            if self.answer_source == "live":
                state = await self._confirm_state(item, confirmation, reruns, saved_attempts)
            else:
                state = await self._confirm_replayed_state(
                    item, confirmation, reruns, scheduled_attempts
                )
        rerun_statuses = encode_statuses(reruns)
        logger.debug(
            "%s: state=%s attempts=%s reruns=%s baseline=%s",
            item.key,
            state,
            statuses,
            rerun_statuses,
            ",".join(baseline.run_statuses),
        )
        grades = [
            attempt.judgement.correctness for attempt in scheduled_attempts if attempt.judgement
        ]
        attempts = (*scheduled_attempts, *reruns)
        return Result.of(
            item,
            status=status,
            attempt_statuses=statuses,
            rerun_statuses=rerun_statuses,
            standing=state,
            was_blocking=baseline.was_blocking,
            judge=judge_identity,
            correctness=round(fmean(grades), 6) if grades else None,
            reason=_select_reason(status, scheduled_attempts, reruns),
            retries=sum(attempt.retries for attempt in attempts),
            seconds=round(sum(attempt.seconds for attempt in attempts), 4),
            measures=aggregate_measurements(item, attempts),
            attempts=attempts,
        )

    async def _run_scheduled_attempts(
        self, item: Item, saved_attempts: AttemptsByNumber
    ) -> list[Attempt]:
        numbers = range(1, item.k + 1)
        statuses = encode_statuses(
            saved_attempts[number] for number in numbers if number in saved_attempts
        )
        # A saved error that cannot change the item's status is not repeated.
        is_decided = (
            len(statuses) == item.k
            and compute_item_status(statuses, item.required_pass_count) is not Status.ERROR
        )
        get_attempt = self._reuse_attempt if is_decided else self._reuse_or_run_attempt
        # With return_exceptions, a cancelled gather waits for the teardown of every attempt.
        outcomes = await asyncio.gather(
            *(get_attempt(item, number, saved_attempts) for number in numbers),
            return_exceptions=True,
        )
        attempts = []
        for outcome in outcomes:
            if isinstance(outcome, BaseException):
                raise outcome
            attempts.append(outcome)
        return attempts

    async def _reuse_attempt(
        self, item: Item, number: int, saved_attempts: AttemptsByNumber
    ) -> Attempt:
        attempt = saved_attempts[number]
        if events := self.attempt_runner.events:
            if attempt.answer:
                await events.record_answer(item.key, number, attempt.answer)
            await events.record_attempt(item.key, attempt)
        return attempt

    async def _reuse_or_run_attempt(
        self, item: Item, number: int, saved_attempts: AttemptsByNumber
    ) -> Attempt:
        attempt = saved_attempts.get(number)
        if attempt and attempt.status is not Status.ERROR:
            return await self._reuse_attempt(item, number, saved_attempts)
        return await self.attempt_runner.run_attempt(
            item, number, attempt.answer if attempt else None
        )

    async def _confirm_state(
        self,
        item: Item,
        confirmation: ItemConfirmation,
        reruns: list[Attempt],
        saved_attempts: AttemptsByNumber,
    ) -> ItemState:
        """Append to `reruns` until the item's state is decided, and return that state."""
        state, needs_rerun = confirmation.evaluate_state("")
        if needs_rerun and not confirmation.passed:
            needs_rerun = await self.queue.request_reruns(item.key)
        while needs_rerun:
            reruns.append(
                await self._reuse_or_run_attempt(item, item.k + len(reruns) + 1, saved_attempts)
            )
            state, needs_rerun = confirmation.evaluate_state(encode_statuses(reruns))
        return state

    async def _confirm_replayed_state(
        self,
        item: Item,
        confirmation: ItemConfirmation,
        reruns: list[Attempt],
        scheduled_attempts: list[Attempt],
    ) -> ItemState:
        """Rerun only a failing judgement, since a saved answer and its checks cannot change."""
        if self.answer_source == "production":
            return ItemState.STEADY if confirmation.baseline.run_statuses else ItemState.NEW
        failed_attempts = [
            attempt for attempt in scheduled_attempts if attempt.status is Status.FAILED
        ]
        is_deterministic_failure = any(
            check.failed and check.name != JUDGE_CHECK_NAME
            for attempt in failed_attempts
            for check in attempt.checks
        )
        if confirmation.passed or is_deterministic_failure:
            state, _ = replace(confirmation, max_reruns=0).evaluate_state("")
            return ItemState.BROKEN if state in (ItemState.SUSPECT, ItemState.FLAKY) else state
        numbers = range(item.k + 1, item.k + self.max_reruns + 1)
        unscored_attempts = {
            number: Attempt(number=number, answer=failed_attempts[0].answer) for number in numbers
        }
        return await self._confirm_state(item, confirmation, reruns, unscored_attempts)


def _select_reason(status: Status, scheduled_attempts: list[Attempt], reruns: list[Attempt]) -> str:
    matching_attempts = [attempt for attempt in scheduled_attempts if attempt.status is status]
    if status is Status.PASSED:
        reason = next(
            (attempt.judgement.reason for attempt in matching_attempts if attempt.judgement), ""
        )
    else:
        reason = matching_attempts[0].reason
    if reruns and reruns[-1].error:
        suffix = f"; before that: {reason}" if reason else ""
        return f"rerun: {reruns[-1].error}{suffix}"
    return reason
