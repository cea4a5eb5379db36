"""A simulated project: the real `ItemRunner` and gate, with an in-memory history."""

import asyncio
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from random import Random
from typing import Self, cast

from benchmarks.noise.fakes import FakeAttemptRunner, FakeWorkQueue, FlakyEndpoint, NullRecorder
from benchmarks.noise.profiles import PassRates, is_deterministic
from pytest_golden.config.endpoints import TargetSettings
from pytest_golden.config.settings import Settings
from pytest_golden.core.registry import Registry
from pytest_golden.gate.base import GateInput
from pytest_golden.gate.evaluation import evaluate_gate
from pytest_golden.models.baselines import BaselineHistory, BaselineRecord
from pytest_golden.models.expectations import Expected
from pytest_golden.models.items import Item
from pytest_golden.models.keys import ItemKey
from pytest_golden.models.results import Result
from pytest_golden.models.runs import Decision, GateContext, Run, Verdict
from pytest_golden.runner.attempt_runner import AttemptRunner
from pytest_golden.runner.coordinator import Coordinator
from pytest_golden.runner.item_runner import ItemRunner
from pytest_golden.runner.protocols import Assignment, CoordinatorClient, WorkQueue

FIRST_ITEM_ID = "q0"
_SETTINGS = Settings(targets={"default": TargetSettings()})
_RUN = Run(run_id="simulated", run_at=datetime.fromtimestamp(0, UTC), project="noise")
# The result of an item with pass rate 0 or 1 depends only on its baseline records. Most items are
# deterministic, so this cache saves most of the simulation's time.
_result_cache: dict[Hashable, Result] = {}


@dataclass(frozen=True)
class SimulatedRun:
    results: list[Result]
    decision: Decision
    # The regressions by the naive rule: items that passed in the previous run and not in this one.
    newly_failing_ids: frozenset[str]

    @property
    def is_regressed(self) -> bool:
        return self.decision.verdict is Verdict.REGRESSED

    @property
    def rerun_count(self) -> int:
        return sum(len(result.rerun_statuses) for result in self.results)


@dataclass
class SimulatedProject:
    rng: Random
    baseline_records: dict[ItemKey, list[BaselineRecord]] = field(default_factory=dict)
    last_passed_ids: frozenset[str] = frozenset()
    has_suite_regression: bool = False

    @property
    def run_count(self) -> int:
        return max(map(len, self.baseline_records.values()), default=0)

    def fork_history(self) -> Self:
        """Return a project with a copy of this history and the same `rng`."""
        copied_records = {key: list(records) for key, records in self.baseline_records.items()}
        return replace(self, baseline_records=copied_records)

    async def simulate_run(
        self,
        pass_rates: PassRates,
        *,
        k: int = 1,
        should_accept_regression: bool = False,
        endpoint: FlakyEndpoint | None = None,
    ) -> SimulatedRun:
        """Run one item per entry of `pass_rates`, evaluate the gate, and record the run."""
        results = await self._compute_results(pass_rates, k, endpoint)
        history = BaselineHistory(
            self.baseline_records, has_suite_regression=self.has_suite_regression
        )
        gate_input = GateInput(_RUN, results, history, _SETTINGS.gate, GateContext())
        decision = evaluate_gate(gate_input, Registry())
        passed_ids = frozenset(result.item_id for result in results if result.passed)
        run = SimulatedRun(results, decision, self.last_passed_ids - passed_ids)
        self.last_passed_ids = passed_ids
        self._record_run(run, is_accepted=should_accept_regression and run.is_regressed)
        return run

    async def _compute_results(
        self, pass_rates: PassRates, k: int, endpoint: FlakyEndpoint | None
    ) -> list[Result]:
        items = _create_items(len(pass_rates), k)
        rates_by_key = {item.key: rate for item, rate in zip(items, pass_rates, strict=True)}
        attempt_runner = FakeAttemptRunner(rates_by_key, self.rng, endpoint=endpoint)
        if any(pass_rates):
            return await self._run_items(
                items, attempt_runner, FakeWorkQueue(), should_cache=endpoint is None
            )
        # When no attempt passes, the real coordinator stops the reruns early.
        async with _start_coordinator(items) as client:
            attempt_runner = replace(attempt_runner, events=client.events)
            return await self._run_items(items, attempt_runner, client.queue, should_cache=False)

    async def _run_items(
        self,
        items: list[Item],
        attempt_runner: FakeAttemptRunner,
        queue: WorkQueue,
        *,
        should_cache: bool,
    ) -> list[Result]:
        """Return the results of `items` in order. Uncached items run concurrently."""
        item_runner = ItemRunner(
            cast(AttemptRunner, attempt_runner), queue, _SETTINGS.gate.max_reasks
        )

        async def run_item(item: Item, assignment: Assignment, cache_key: Hashable) -> Result:
            result = await item_runner.run_item(item, assignment)
            await queue.complete_item(result)
            if cache_key is not None:
                _result_cache[cache_key] = result
            return result

        cached_results = []
        coroutines = []
        for item in items:
            key = item.key
            pass_rate = attempt_runner.pass_rates[key]
            records = self.baseline_records.get(key, [])
            is_cacheable = should_cache and is_deterministic(pass_rate)
            cache_key = (key, item.k, pass_rate, *records) if is_cacheable else None
            cached_result = _result_cache.get(cache_key)
            cached_results.append(cached_result)
            if cached_result is None:
                coroutines.append(run_item(item, Assignment(key, records), cache_key))
        new_results = iter(await asyncio.gather(*coroutines))
        return [result or next(new_results) for result in cached_results]

    def _record_run(self, run: SimulatedRun, *, is_accepted: bool) -> None:
        decision = run.decision
        for result in run.results:
            record = BaselineRecord.from_outcome(
                result, is_baseline_eligible=decision.is_baseline_eligible
            )
            if is_accepted:
                record = record.apply_acceptance(
                    has_error=not result.standing,
                    has_suite_regression=bool(decision.suite_regression),
                )
            self.baseline_records.setdefault(result.key, []).append(record)
        if is_accepted or decision.is_baseline_eligible:
            self.has_suite_regression = False
        elif decision.has_statistical_regression:
            self.has_suite_regression = True


@cache
def _create_items(item_count: int, k: int) -> list[Item]:
    expected = Expected(must_include=("right",))
    return [
        Item(
            id=f"q{index}",
            question=f"q{index}",
            expected=expected,
            set_name="noise",
            path=Path(),
            line=1,
            verified=True,
            k=k,
        )
        for index in range(item_count)
    ]


@asynccontextmanager
async def _start_coordinator(items: list[Item]) -> AsyncIterator[CoordinatorClient]:
    with closing(Coordinator(NullRecorder(items), _SETTINGS)) as coordinator:
        client = coordinator.create_client()
        await client.queue.start_run([], None)
        yield client
