"""One attempt at an item: the request to the target, and the scoring of its answer."""

import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field

from pytest_golden.checks.base import CheckContext, require_observation
from pytest_golden.checks.evaluation import evaluate_checks
from pytest_golden.core.errors import MeasurementError, format_error
from pytest_golden.core.logs import logger
from pytest_golden.core.registry import Registry
from pytest_golden.core.text import format_count
from pytest_golden.judges.base import Judge, judgement_to_check
from pytest_golden.judges.canary import build_canary
from pytest_golden.models.aggregation import compute_mean_metrics
from pytest_golden.models.answers import Answer, Exchange, Request, join_turns, split_turns
from pytest_golden.models.items import Item
from pytest_golden.models.measurements import Metric
from pytest_golden.models.results import Attempt, Check, Judgement
from pytest_golden.models.state_checks import STATE_NOT_REPLAYABLE_MESSAGE
from pytest_golden.runner.protocols import CanaryResult, EventSink, Limiter, Resource
from pytest_golden.runner.workspace import Workspace
from pytest_golden.targets.base import Target
from pytest_golden.targets.workdir import WorkdirConfig
from pytest_golden.transport.client import RetryCounter


@dataclass
class _AttemptBuilder:
    """The partial result of an attempt, which is kept if a later step fails."""

    number: int
    answer: Answer | None = None
    checks: list[Check] = field(default_factory=list)
    # One entry for each turn that has any.
    judgements: list[Judgement] = field(default_factory=list)
    metrics: list[dict[Metric, float]] = field(default_factory=list)
    retries: RetryCounter = field(default_factory=RetryCounter)
    duration_seconds: float = 0

    @contextmanager
    def label_turn(self, item: Item, turn_number: int) -> Iterator[None]:
        """Add `turn_number` to the block's checks and error, if `item` is a conversation."""
        if not item.turns:
            yield
            return
        start_index = len(self.checks)
        try:
            yield
        except Exception as error:
            raise MeasurementError(f"turn {turn_number}: {format_error(error)}") from None
        finally:
            self.checks[start_index:] = [
                check.model_copy(update={"turn": turn_number})
                for check in self.checks[start_index:]
            ]

    def build_attempt(self, error_message: str | None) -> Attempt:
        # A conversation gets the judgement of its worst turn.
        judgement = min(
            self.judgements,
            key=lambda judgement: (judgement.passed, judgement.correctness),
            default=None,
        )
        return Attempt(
            number=self.number,
            answer=self.answer,
            checks=tuple(self.checks),
            judgement=judgement,
            metrics=compute_mean_metrics(self.metrics),
            error=error_message,
            retries=self.retries.count,
            seconds=round(self.duration_seconds, 4),
        )


@dataclass(frozen=True, kw_only=True)
class AttemptRunner:
    limiter: Limiter
    # None to record nothing.
    events: EventSink | None = None
    target: Target
    judge: Judge | None = None
    registry: Registry = field(default_factory=Registry)
    run_id: str
    # False for replayed answers, which may lack observations of a live request.
    is_live: bool = True
    workdir_config: WorkdirConfig = field(default_factory=WorkdirConfig)

    def get_judge_identity(self, item: Item) -> str:
        return self.judge.identity if self.judge and item.is_judged else ""

    async def run_attempt(
        self, item: Item, number: int, saved_answer: Answer | None = None
    ) -> Attempt:
        """Request an answer and score it. `saved_answer` is used unless state must be checked."""
        needs_request = self.is_live and item.state_checks
        builder = _AttemptBuilder(number, None if needs_request else saved_answer)
        workspace = Workspace(item, self.workdir_config, self.limiter)
        error_message = None
        try:
            await self._request_and_score(item, builder, workspace)
        except Exception as error:
            error_message = format_error(error)
        except BaseException:
            await workspace.clean_up()
            raise
        attempt = await workspace.finalize_attempt(builder.build_attempt(error_message))
        logger.debug("%s attempt %d: %s %s", item.key, number, attempt.status, attempt.reason)
        if self.events:
            await self.events.record_attempt(item.key, attempt)
        return attempt

    async def _request_and_score(
        self, item: Item, builder: _AttemptBuilder, workspace: Workspace
    ) -> None:
        if builder.answer is None:
            async with workspace.open_workdir():
                answer = await self._request_turns(item, builder, workspace)
            builder.answer = answer  # only now, so that a resumed run repeats a failed teardown
        elif item.state_checks:
            raise MeasurementError(STATE_NOT_REPLAYABLE_MESSAGE)
        if self.events:
            await self.events.record_answer(item.key, builder.number, builder.answer)
        turns, answers = item.turn_items, split_turns(builder.answer)
        if len(answers) != len(turns):
            raise MeasurementError(
                f"the saved answer has {format_count(len(answers), 'turn')}, but the item has "
                f"{len(turns)}; save one answer for each turn"
            )
        for turn_number, turn in enumerate(turns, 1):
            with builder.label_turn(item, turn_number):
                await self._score_turn(turn, join_turns(answers[:turn_number]), builder)
        if not any(check.measured for check in builder.checks):
            raise MeasurementError(
                "nothing could be measured; add a check on the answer's content, "
                "or use a live target"
            )

    async def _request_turns(
        self, item: Item, builder: _AttemptBuilder, workspace: Workspace
    ) -> Answer:
        """Return the answers to all turns. Those of an incomplete conversation are discarded."""
        exchanges: list[Exchange] = []
        for turn_number, turn in enumerate(item.turn_items, 1):
            request = Request(
                question=turn.question,
                item_id=item.id,
                session_id=f"golden-{self.run_id}-{item.label}-{builder.number}",
                surface=item.surface,
                vars=item.vars,
                earlier=tuple(exchanges),
                workdir=workspace.path,
            )
            with builder.label_turn(item, turn_number):
                async with self._track_call(Resource.TARGET, self.target, builder):
                    if self.judge and self.judge.circuit_open_reason and item.is_judged:
                        raise MeasurementError("request not sent, because the judge is unavailable")
                    logger.debug(
                        "%s attempt %d: sending request: %s",
                        item.key,
                        builder.number,
                        turn.question,
                    )
                    answer = await self.target.ask(request, builder.retries)
                answer = await workspace.add_diff(answer)
                exchanges.append(Exchange(question=turn.question, answer=answer))
                async for check in workspace.run_state_checks(turn):
                    builder.checks.append(check)
        return join_turns([exchange.answer for exchange in exchanges])

    async def _score_turn(self, turn: Item, answer: Answer, builder: _AttemptBuilder) -> None:
        context = CheckContext(turn, answer, self.is_live, has_judge=self.judge is not None)
        builder.metrics.append(context.metrics)
        await evaluate_checks(context, self.registry, builder.checks)
        if self.judge and turn.is_judged:
            if turn.expected.grounded:
                require_observation(answer.passages, "passages", "grounded")
            await self._grade_answer(self.judge, turn, answer, str(builder.number), builder)

    async def _grade_answer(
        self, judge: Judge, item: Item, answer: Answer, attempt_name: str, builder: _AttemptBuilder
    ) -> None:
        attempt_id = f"{self.run_id}/{item.key}/{attempt_name}"
        async with self._track_call(Resource.JUDGE, judge, builder):
            judgement = await judge.grade_answer(item, answer, attempt_id, builder.retries)
        builder.judgements.append(judgement)
        builder.checks.append(judgement_to_check(judgement, judge.threshold))

    async def run_canary(self, item: Item) -> None:
        """Send a wrong answer to the judge, to detect a judge that passes everything."""
        if not (self.judge and self.events):
            return
        builder = _AttemptBuilder(number=0)
        try:
            await self._grade_answer(self.judge, *build_canary(item), "wrong", builder)
            result = CanaryResult(judge_passed=builder.checks[0].passed)
        except MeasurementError as error:
            result = CanaryResult(error_message=str(error))
        logger.debug("canary on %s: %s", item.key, result)
        await self.events.record_canary(result)

    @asynccontextmanager
    async def _track_call(
        self, resource: Resource, endpoint: Target | Judge, builder: _AttemptBuilder
    ) -> AsyncIterator[None]:
        """Hold a slot of `resource`, measure the call, and prefix its error with the endpoint."""
        name = "target" if resource is Resource.TARGET else "judge"
        async with self.limiter.hold_slot(resource):
            start_time = time.perf_counter()
            try:
                yield
            except Exception as error:
                if self.events and (reason := endpoint.circuit_open_reason):
                    await self.events.record_note(
                        f"Stopped sending requests to the {name}: {reason}."
                    )
                raise MeasurementError(f"{name}: {format_error(error)}") from None
            finally:
                builder.duration_seconds += time.perf_counter() - start_time
