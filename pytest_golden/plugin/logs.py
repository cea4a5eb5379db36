"""The debug log as one section of the terminal summary, for `--log-level=DEBUG`.

pytest shows captured records only for failing tests. Requests are prefetched during other tests,
and the gate decides after the last one.
"""

import logging
from typing import Any, override

import pytest

from pytest_golden.core.logs import LOG_FORMAT, logger


class LogPlugin(logging.Handler):
    def __init__(self, config: pytest.Config) -> None:
        super().__init__()
        self.setFormatter(logging.Formatter(LOG_FORMAT))
        self._entries: list[str] = []
        original_level = logger.level
        logger.setLevel(logging.DEBUG)
        logger.addHandler(self)
        config.add_cleanup(lambda: logger.setLevel(original_level))
        config.add_cleanup(lambda: logger.removeHandler(self))
        if hasattr(config, "workeroutput"):
            config.workeroutput["golden_log"] = self._entries

    @override
    def emit(self, record: logging.LogRecord) -> None:
        self._entries.append(self.format(record))

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self._entries += getattr(node, "workeroutput", {}).get("golden_log", [])

    @pytest.hookimpl(tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        terminalreporter.section("golden debug log")
        # Each entry starts with its time.
        for entry in sorted(self._entries, key=lambda entry: entry.split(" ", 2)[:2]):
            terminalreporter.line(entry)
