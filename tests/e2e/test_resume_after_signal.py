"""Resuming a run whose process was terminated by a signal."""

import signal
import threading
import time

import pytest

from tests.support.project import make_item_specs


def interrupt_run(project, target_server, signal_number):
    """Send `signal_number` once q0 to q5 are scored and the requests for q6 to q9 are pending."""
    process_exited = threading.Event()
    target_server.script |= {
        f"q{index}": lambda _: process_exited.wait(60) and "right" for index in range(6, 10)
    }
    process = project.start_run("--golden-run-id=first")
    scores_path = project.path / ".golden/live/first/scores.jsonl"
    while len(target_server.calls) < 10 or scores_path.read_bytes().count(b"\n") < 6:
        assert process.poll() is None, process.communicate()[0]
        time.sleep(0.02)
    process.send_signal(signal_number)
    output = process.communicate(timeout=30)[0]
    process_exited.set()
    target_server.script = {}
    target_server.calls.clear()
    return process.returncode, output


@pytest.mark.slow
@pytest.mark.parametrize(
    "signal_number", [signal.SIGINT, signal.SIGKILL], ids=["sigint", "sigkill"]
)
@pytest.mark.usefixtures("database_backend")
def test_resume_after_signal_sends_only_missing_requests(
    project, target_server, judge_server, signal_number
):
    project.write_set(make_item_specs(10))
    target_server.set_wrong_answers("q1")
    exit_code, output = interrupt_run(project, target_server, signal_number)
    assert exit_code == (2 if signal_number == signal.SIGINT else -9), output
    assert ("golden gate: unable" in output) == (signal_number == signal.SIGINT)
    assert len(project.read_artifact("first", "outputs.jsonl")) == 6
    assert project.run_cli("gate", "--json").verdict == "unable"
    run = project.run("--golden-resume=first", "--golden-run-id=second")
    assert (sorted(target_server.questions), len(judge_server.calls)) == (
        ["q6", "q7", "q8", "q9"],
        10,
    )
    assert (run.exit_status, run.report["passed"], run.get_item("q1")["answer"]) == (
        0,
        9,
        "No idea.",
    )
    for table in ("results", "attempts"):
        count_query = f"select count(*) from golden_{table} where run_id = 'second'"
        assert project.execute_sql(count_query) == [(10,)]
    assert project.run_cli("gate").exit_status == project.run_cli("verify").exit_status == 0
