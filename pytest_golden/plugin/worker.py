"""The hooks of each process that runs tests. Results are obtained while fixtures are active."""

from collections.abc import Generator
from typing import NoReturn

import pytest

from pytest_golden.core.errors import InputError
from pytest_golden.models.items import Item
from pytest_golden.models.results import Result, Status
from pytest_golden.plugin.collection import get_golden_item, is_generated_test
from pytest_golden.plugin.compat import get_fixture_definitions
from pytest_golden.plugin.fixtures import get_target_name
from pytest_golden.plugin.prefetch import PrefetchGroups, is_builtin_fixture
from pytest_golden.runner.plan import RunPlan
from pytest_golden.runner.worker import Worker

_DURATION_SECONDS = pytest.StashKey[float]()
_GOLDEN_FAILURE = pytest.StashKey[BaseException]()


class WorkerPlugin:
    """Run the items of one target. `worker` is None in a dry run such as `--collect-only`."""

    def __init__(self, plan: RunPlan, target_name: str, worker: Worker | None) -> None:
        self.plan = plan
        self._target_name = target_name
        self._worker = worker
        self._groups = PrefetchGroups([], "never")
        self._has_running_items = False

    @pytest.hookimpl(tryfirst=True)  # before xdist tells the controller to distribute tests
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        options = self.plan.settings.options
        nodes = [node for node in session.items if get_target_name(node) == self._target_name]
        self._groups = PrefetchGroups(nodes, options.prefetch)
        selected_keys = [key for key in self.plan.items if key in self._groups.primary_nodes]
        # With only the ini key, a selection of ordinary tests starts no golden run.
        if self._worker and (
            selected_keys or session.config.getoption("golden_set") or options.shard
        ):
            self._worker.start_run(
                selected_keys, self._find_startup_error(nodes), self._groups.get_notes()
            )

    def _find_startup_error(self, nodes: list[pytest.Item]) -> str | None:
        builtin_parameters = {"golden_item"}
        if self._target_name or self.plan.evidence != "live":
            builtin_parameters.add("golden_target")
        for node in filter(is_generated_test, nodes):
            if names := node.callspec.params.keys() - builtin_parameters:  # type: ignore[attr-defined]
                return (
                    f"the parametrized fixture {min(names)} applies to golden items, but each item "
                    "runs once; run pytest for each of its values"
                )
        uses_target, judged_items = False, []
        for key, node in self._groups.primary_nodes.items():
            item, fixtures = self.plan.items[key], get_fixture_definitions(node)
            if not self.plan.get_skipped_result(item):
                uses_target |= is_builtin_fixture(fixtures["golden_target"])
                if is_builtin_fixture(fixtures["golden_judge"]):
                    judged_items.append(item)
        return self.plan.find_missing_endpoints(uses_target=uses_target, judged_items=judged_items)

    def get_result(self, node: pytest.Item, item: Item, target: object, judge: object) -> Result:
        if not self._worker:
            pytest.skip("no request is sent in this mode")
        group = self._groups.get_group(node)
        self._has_running_items = True
        try:
            result = self._worker.get_result(
                item, target, judge, group, self._groups.get_keys(group)
            )
        except InputError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        if result.status is Status.SKIPPED:
            pytest.skip(result.reason)
        node.stash[_DURATION_SECONDS] = result.seconds
        return result

    def fail_test(self, node: pytest.Item, result: Result) -> NoReturn:
        failure = pytest.fail.Exception(self.plan.format_failure(result), pytrace=False)
        node.stash[_GOLDEN_FAILURE] = failure
        raise failure

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        golden_item = get_golden_item(item)
        if not golden_item or get_target_name(item) != self._target_name:
            return report
        # Only exact built-in types reach the xdist controller.
        report.golden_failure = False  # type: ignore[attr-defined]
        if call.excinfo and call.excinfo.value is item.stash.get(_GOLDEN_FAILURE, None):
            report.golden_failure = True  # type: ignore[attr-defined]
            del item.stash[_GOLDEN_FAILURE]  # its traceback references the result
        if self._groups.primary_nodes.get(golden_item.key) is item:
            report.golden_key = self._target_name, str(golden_item.key)  # type: ignore[attr-defined]
        if is_generated_test(item) and _DURATION_SECONDS in item.stash and call.when != "teardown":
            # pytest measured only the wait for requests that were sent earlier.
            is_last_phase = call.when == "call" or not report.passed
            report.duration = item.stash[_DURATION_SECONDS] if is_last_phase else 0
        return report

    @pytest.hookimpl(wrapper=True, tryfirst=True)  # before any fixture is torn down
    def pytest_runtest_teardown(
        self, item: pytest.Item, nextitem: pytest.Item | None
    ) -> Generator[None]:
        group = self._groups.get_group(item)
        is_last_of_group = not group or group != self._groups.get_group(nextitem)
        if self._worker and self._has_running_items and is_last_of_group:
            self._has_running_items = False
            if item.session.shouldfail or item.session.shouldstop:
                self._worker.stop()
            else:
                self._worker.drain_items()
        return (yield)

    @pytest.hookimpl(wrapper=True)  # before pytest tears down session fixtures
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        try:
            return (yield)
        finally:
            if self._worker:
                self._worker.stop()
