"""Cleanup of a command target's processes when pytest receives a signal."""

import signal

import pytest

from tests.support.agents import SHELL_AGENT_COMMAND, make_task_spec
from tests.support.processes import has_process_exited, wait_until


@pytest.mark.parametrize(
    "signal_number", [signal.SIGINT, signal.SIGKILL], ids=["SIGINT", "SIGKILL"]
)
def test_signal_to_pytest_terminates_agent(project, signal_number, tmp_path, monkeypatch):
    project.settings["targets"]["default"] = {"command": SHELL_AGENT_COMMAND}
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    pid_file, teardown_marker = project.path / "pid", project.path / "teardown-ran"
    script = f"sleep 60 & echo $! > {pid_file}; wait"
    project.write_set(
        [make_task_spec("a", script, {"file_exists": "a"}, teardown=f"touch {teardown_marker}")]
    )
    with project.start_run() as process:
        wait_until(lambda: pid_file.exists() and pid_file.read_text())
        process.send_signal(signal_number)
        process.communicate()
    wait_until(lambda: has_process_exited(pid_file.read_text()))
    if signal_number == signal.SIGINT:
        assert (teardown_marker.exists(), list(tmp_path.glob("golden-*"))) == (True, [])
