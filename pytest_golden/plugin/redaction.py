"""Redaction of pytest's test reports: tracebacks, local variables and captured output."""

from collections.abc import Generator

import pytest

from pytest_golden.core.redaction import Redactor
from pytest_golden.plugin.collection import get_golden_item, is_generated_test


class RedactionPlugin:
    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        has_golden_item = get_golden_item(item) is not None
        # Only a user's test of an item receives an unredacted answer.
        has_raw_answer = has_golden_item and not is_generated_test(item)
        redact_traceback = self._redactor if has_raw_answer else self._redactor.redact_secrets
        redact_output = self._redactor if has_golden_item else self._redactor.redact_secrets
        report.sections = [(name, redact_output(text)) for name, text in report.sections]
        if isinstance(report.longrepr, tuple):
            path, line_number, reason = report.longrepr
            report.longrepr = path, line_number, redact_traceback(reason)
        elif report.longrepr:
            traceback = str(report.longrepr)
            redacted_traceback = redact_traceback(traceback)
            if redacted_traceback != traceback:
                report.longrepr = redacted_traceback
        return report
