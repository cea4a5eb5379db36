"""State checks whose subprocess exceeds the target's `timeout`."""

import re

from pytest_golden.models.results import Status
from tests.support.agents import run_agent


def test_command_timeout_fails_the_check():
    result = run_agent("true", {"cmd_exit0": "sleep 60"}, timeout=0.5)
    assert result.status is Status.FAILED
    assert re.search(r"sleep 60.*timeout.* 0\.5 s", result.reason)


def test_jq_timeout_is_an_error():
    infinite_loop_check = {"log_contains": {"files": "a", "where": "until(false; .)"}}
    result = run_agent("echo 1 > a", infinite_loop_check, timeout=0.5)
    assert result.status is Status.ERROR
    assert re.search(r"log_contains.*jq.*timeout.* 0\.5 s", result.error)
