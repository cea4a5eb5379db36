"""The part of a run that sends requests. Each process that runs items has one worker."""

import asyncio
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from typing import NamedTuple, Self

from pytest_golden.core.concurrency import BackgroundLoop
from pytest_golden.core.errors import InputError
from pytest_golden.models.items import Item
from pytest_golden.models.keys import ItemKey
from pytest_golden.models.results import Result
from pytest_golden.runner.attempt_runner import AttemptRunner
from pytest_golden.runner.endpoints import EndpointFactory
from pytest_golden.runner.item_runner import ItemRunner
from pytest_golden.runner.plan import NO_JUDGE_MESSAGE, RunPlan
from pytest_golden.runner.prefetcher import Prefetcher
from pytest_golden.runner.protocols import CoordinatorClient
from pytest_golden.runner.remote import connect_to_coordinator
from pytest_golden.runner.rpc import Channel


class _RunnerEntry(NamedTuple):
    runner: ItemRunner
    # Referenced so that their ids, which are the entry's key, are not reused.
    target: object
    judge: object


class Worker:
    """A blocking interface to the items that run on `background`."""

    def __init__(
        self, plan: RunPlan, run_id: str, client: CoordinatorClient, background: BackgroundLoop
    ) -> None:
        self._plan = plan
        self._run_id = run_id
        self._client = client
        self.background = background
        self._endpoints = EndpointFactory(plan, self._register_secrets)
        # Twice the slots, so that neither endpoint idles while items wait for the other.
        window_size = 2 * (plan.settings.target.concurrency + plan.settings.judge.concurrency)
        self._prefetcher = Prefetcher(client.queue, plan.items, window_size)
        self._runners: dict[tuple[int, int], _RunnerEntry] = {}
        self._shared_secret_count = 0

    @classmethod
    def from_channel(cls, plan: RunPlan, run_id: str, channel: Channel) -> Self:
        """Create a worker whose coordinator is in another process."""
        background = BackgroundLoop()
        return cls(plan, run_id, connect_to_coordinator(channel, background.loop), background)

    def start_run(
        self, selected_keys: Sequence[ItemKey], startup_error: str | None, notes: Iterable[str] = ()
    ) -> None:
        if selected_keys:
            try:
                self._endpoints.validate_endpoints()
            except InputError as error:
                startup_error = str(error)
        self.background.run(self._client.queue.start_run(selected_keys, startup_error))
        for note in notes:
            self.background.run(self._client.events.record_note(note))

    def get_result(
        self, item: Item, target: object, judge: object, group: str, group_keys: Sequence[ItemKey]
    ) -> Result:
        """Run `item` and prefetch `group_keys`. `target` and `judge` are fixture values."""
        runner = self._get_runner(target, judge)
        if not runner.attempt_runner.judge and not self._plan.settings.is_judge_disabled:
            if item.needs_judge:
                raise InputError(NO_JUDGE_MESSAGE)
            group_keys = [key for key in group_keys if not self._plan.items[key].needs_judge]

        async def get_result_and_secrets() -> Result:
            result = await self._prefetcher.get_result(item.key, runner, group, group_keys)
            # Another process may have run the item, with its own token or cookie.
            secrets = await self._client.events.get_secrets(self._shared_secret_count)
            self._shared_secret_count += len(secrets)
            self._plan.redactor.add_secrets(secrets)
            return result

        return self.background.run(get_result_and_secrets())

    def _get_runner(self, target: object, judge: object) -> ItemRunner:
        cache_key = id(target), id(judge)
        if cache_key not in self._runners:
            plan = self._plan
            runner_target, workdir_config = self._endpoints.create_target(target)
            attempt_runner = AttemptRunner(
                limiter=self._client.limiter,
                events=self._client.events,
                target=runner_target,
                judge=self._endpoints.create_judge(judge),
                registry=plan.registry,
                run_id=self._run_id,
                is_live=plan.evidence == "live",
                workdir_config=workdir_config,
            )
            max_reruns = plan.settings.gate.get_max_reruns(workdir_config.settings)
            runner = ItemRunner(attempt_runner, self._client.queue, max_reruns, plan.evidence)
            self._runners[cache_key] = _RunnerEntry(runner, target, judge)
        return self._runners[cache_key].runner

    def _register_secrets(self, secrets: Iterable[str]) -> Future[None]:
        """Share `secrets` without blocking, since the event loop itself may be the caller."""
        secrets = list(secrets)
        self._plan.redactor.add_secrets(secrets)
        return asyncio.run_coroutine_threadsafe(
            self._client.events.add_secrets(secrets), self.background.loop
        )

    def drain_items(self) -> None:
        self.background.run(self._prefetcher.drain_items())

    def stop(self) -> None:
        """Cancel the running items, and close the connections."""
        self.background.run(self._prefetcher.cancel_items())
        while self._runners:
            _, entry = self._runners.popitem()
            attempt_runner = entry.runner.attempt_runner
            self.background.run(attempt_runner.target.aclose())
            if attempt_runner.judge:
                self.background.run(attempt_runner.judge.aclose())
