"""Run shell scripts as agents, each in its own work directory."""

import asyncio
from pathlib import Path

from pytest_golden.config.endpoints import TargetSettings
from pytest_golden.runner.attempt_runner import AttemptRunner
from pytest_golden.targets.command import CommandTarget
from pytest_golden.targets.workdir import WorkdirConfig
from tests.support.attempts import FakeCoordinator, make_item

GIT_COMMIT_COMMAND = (
    "git add . && git -c user.email=e@example.invalid -c user.name=e commit -qm work"
)
# An agent that executes the question as a shell script.
SHELL_AGENT_COMMAND = "bash -c"


def run_agent(script, *state_checks, setup="", item_fields=None, **settings):
    """Run one attempt in which the agent executes `script`, and return the attempt."""
    target_settings = TargetSettings(**{"command": SHELL_AGENT_COMMAND, "timeout": 20} | settings)
    expected = {"state": state_checks} if state_checks else {"must_match": "."}
    default_fields = {"question": script, "setup": setup, "expected": expected}
    item = make_item(**default_fields | (item_fields or {}))
    runner = AttemptRunner(
        limiter=FakeCoordinator(),
        target=CommandTarget(target_settings, Path.cwd()),
        run_id="run",
        workdir_config=WorkdirConfig(target_settings),
    )
    return asyncio.run(runner.run_attempt(item, 1))


def get_check_results(attempt):
    """Assert that `attempt` has no error, and return whether each of its checks passed."""
    assert attempt.error is None
    return [check.passed for check in attempt.checks]


def make_task_spec(item_id, script, *state_checks, **fields):
    """Return a set file entry in which the agent executes `script`."""
    return {"id": item_id, "question": script, "expected": {"state": list(state_checks)}} | fields
