"""The hooks of the controller process, which records runs and enforces the gate's verdict."""

import os
from collections.abc import Generator, Mapping
from pathlib import Path
from typing import Any

import pytest

from pytest_golden.core.text import sanitize_unicode
from pytest_golden.models.keys import ItemKey
from pytest_golden.models.results import Status
from pytest_golden.models.runs import Report, Verdict
from pytest_golden.plugin.compat import serialize_gateway_writes
from pytest_golden.reports.comparison import iter_summary_sections
from pytest_golden.reports.junit import add_junit_verdicts
from pytest_golden.reports.terminal import format_verdict
from pytest_golden.runner.plan import RunPlan
from pytest_golden.runner.recorder import RunRecorder
lazy from pytest_golden.services.history import load_run_history

_COMPLETED_EXIT_CODES = (
    pytest.ExitCode.OK,
    pytest.ExitCode.TESTS_FAILED,
    pytest.ExitCode.NO_TESTS_COLLECTED,
)


class ControllerPlugin:
    """Record one run for each of `plans`, and set pytest's exit status from the verdicts."""

    def __init__(self, config: pytest.Config, plans: Mapping[str, RunPlan]) -> None:
        self._config = config
        self._is_block_mode = any(plan.settings.gate.mode == "block" for plan in plans.values())
        is_last_failed = bool(config.getoption("lf", False))
        self.recorders = {
            target_name: RunRecorder(
                plan, last_failed=is_last_failed, load_history=load_run_history
            )
            for target_name, plan in plans.items()
        }
        for recorder in self.recorders.values():
            config.add_cleanup(recorder.close)
        junit_option = os.path.expandvars(config.getoption("xmlpath", None) or "")
        self._junit_path = Path(junit_option).expanduser().absolute() if junit_option else None
        self._golden_failure_count = 0
        self._has_crashed_worker = False
        self._emitted_results: set[tuple[str, str]] = set()
        self._reports: dict[str, Report] = {}

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        serialize_gateway_writes(node.gateway)
        connections = node.workerinput["golden_connections"] = {}
        for target_name, recorder in self.recorders.items():
            channel = node.gateway.newchannel()
            recorder.serve_worker(channel)
            connections[target_name] = recorder.run_id, channel

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, error: object) -> None:
        self._has_crashed_worker |= error is not None

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self) -> None:
        self.pytest_collection_finish()

    @pytest.hookimpl(trylast=True)
    def pytest_collection_finish(self) -> None:
        for recorder in self.recorders.values():
            if recorder.startup_error:
                raise pytest.UsageError(recorder.startup_error)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed and getattr(report, "golden_failure", False):
            self._golden_failure_count += 1
        if not hasattr(report, "golden_key"):
            return
        target_name, raw_key = report.golden_key
        key = ItemKey(raw_key)
        recorder = self.recorders[target_name]
        if report.when == "teardown":
            self._emit_result(target_name, key)
        elif isinstance(report.longrepr, tuple):
            recorder.set_fallback_result(key, Status.SKIPPED, sanitize_unicode(report.longrepr[2]))
        elif not report.passed:
            crash_report = getattr(report.longrepr, "reprcrash", None)
            cause = sanitize_unicode(crash_report.message if crash_report else report.longreprtext)
            recorder.set_fallback_result(key, Status.ERROR, f"its test could not start: {cause}")

    def _emit_result(self, target_name: str, key: ItemKey) -> None:
        """Call `pytest_golden_result` for `key`, at most once for each target."""
        hook = self._config.hook.pytest_golden_result
        if not hook.get_hookimpls() or (target_name, key) in self._emitted_results:
            return
        if result := self.recorders[target_name].find_result(key):
            self._emitted_results.add((target_name, key))
            hook(result=result, config=self._config)

    @pytest.hookimpl(wrapper=True, tryfirst=True)  # around the JUnit writer and the terminal
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None]:
        interruption_reason = self._get_interruption_reason(session)
        self._reports = {
            target_name: recorder.finish_run(interruption_reason)
            for target_name, recorder in self.recorders.items()
            if recorder.is_started
        }
        if not self._reports:
            return (yield)
        self._set_exit_status(session)
        try:
            yield
            if self._junit_path and self._junit_path.is_file():
                add_junit_verdicts(self._junit_path, self._reports, is_blocking=self._is_block_mode)
        except OSError as error:  # such as a full disk; the verdict must still be printed
            session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
            self._config.get_terminal_writer().line(f"\npytest could not finish: {error}", red=True)
        for target_name, report in self._reports.items():
            for outcome in report.outcomes:
                self._emit_result(target_name, outcome.key)
            self._config.hook.pytest_golden_verdict(report=report, config=self._config)
        for target_name, report in self._reports.items():
            self._print_verdict(session, report, target_name)
        return None

    def _get_interruption_reason(self, session: pytest.Session) -> str | None:
        if self._has_crashed_worker:
            return "a worker crashed"
        if stop_reason := session.shouldfail or session.shouldstop:
            return str(stop_reason)
        return (
            None
            if session.exitstatus in _COMPLETED_EXIT_CODES
            else f"pytest is exiting with status {int(session.exitstatus)}"
        )

    @property
    def _should_fail_build(self) -> bool:
        return self._is_block_mode and any(
            report.verdict is not Verdict.OK for report in self._reports.values()
        )

    def _set_exit_status(self, session: pytest.Session) -> None:
        is_sharded = any(report.run.shard_count for report in self._reports.values())
        if is_sharded and session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
            session.exitstatus = pytest.ExitCode.OK  # the other shards have all the items
        if self._should_fail_build:
            session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
        elif (
            session.exitstatus == pytest.ExitCode.TESTS_FAILED
            and 0 < session.testsfailed == self._golden_failure_count
            and not self._get_interruption_reason(session)
        ):
            session.exitstatus = pytest.ExitCode.OK

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        width = self._config.get_terminal_writer().fullwidth
        is_verbose = self._config.get_verbosity() > 0
        for title, lines, ends_with_warning in iter_summary_sections(
            self._reports, width, should_list_all=is_verbose
        ):
            terminalreporter.section(title)
            for line_number, line in enumerate(lines, 1):
                is_warning = ends_with_warning and line_number == len(lines)
                terminalreporter.line(line, yellow=is_warning)

    def _print_verdict(self, session: pytest.Session, report: Report, target_name: str) -> None:
        if not (terminal := self._config.pluginmanager.get_plugin("terminalreporter")):
            return
        is_ok = report.verdict is Verdict.OK
        headline, *reasons = format_verdict(report, target_name)
        if is_ok and session.exitstatus and not self._should_fail_build:
            headline += ", but pytest fails for another reason"
        elif not is_ok and not self._is_block_mode:
            headline += ", which does not block in report mode"
        for line in (headline, *reasons):
            terminal.line(line, bold=line is headline, green=is_ok, red=not is_ok)
