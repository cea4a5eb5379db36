"""Slow scoring of one item does not enter the measured latency of another."""

import pytest

# The answer's tail makes this pattern backtrack until its timeout.
SLOW_PATTERN = "^(a|aa)+$"
CONFTEST = """
import asyncio
import os
import time

import pytest


@pytest.fixture(scope="session")
def golden_target():
    async def answer_question(question):
        if question == "slow":
            return "a" * 60 + "!"
        # Count how often the loop runs while the other item's pattern is matched.
        end_time, iteration_count = time.monotonic() + 0.8, 0
        while time.monotonic() < end_time:
            await asyncio.sleep(0.01)
            iteration_count += time.monotonic() > end_time - 0.5
        return "responsive" if iteration_count > 1 else "blocked"

    return answer_question
"""


@pytest.mark.parametrize(
    ("expected", "redact"),
    [
        ({"must_match": SLOW_PATTERN}, []),
        ({"must_match": {"js": SLOW_PATTERN}}, []),
        pytest.param({"must_include": "a"}, ["(?<=^aaa)(a|aa)+$"], marks=pytest.mark.slow),
    ],
    ids=["regex", "javascript", "redact"],
)
def test_event_loop_runs_during_slow_pattern(project, expected, redact):
    project.settings |= {"judge": "none", "redact": redact}
    project.write("conftest.py", CONFTEST)
    project.write_set(
        [
            {"id": "probe", "question": "probe", "expected": {"must_include": "responsive"}},
            {"id": "slow", "question": "slow", "expected": expected},
        ]
    )
    assert project.run().get_item("probe")["status"] == "passed"
