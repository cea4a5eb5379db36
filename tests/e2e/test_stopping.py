"""Runs that stop early: with -x under xdist, and with Ctrl-C during slow cleanup."""

import os
import signal
import subprocess

import pytest

from tests.support.processes import wait_until
from tests.support.project import make_item_specs

MODULE_SCOPED_TARGET = """
import time

import pytest


@pytest.fixture(scope="module")
def golden_target():
    def answer_question(question):
        time.sleep(0.05)
        return "wrong" if question == "fail" else "right"

    return answer_question
"""


@pytest.mark.slow
def test_exitfirst_under_xdist_releases_slots_of_stopped_worker(project):
    project.settings["targets"] = {"default": {"concurrency": 1}}
    project.settings["judge"] = "none"
    project.write("conftest.py", MODULE_SCOPED_TARGET)
    items = make_item_specs(30)
    project.write_set([items[0] | {"question": "fail"}, *items[1:]], name="first")
    project.write_set(items, name="second")
    with project.start_run("-n", "2", "--dist", "loadfile", "-x") as process:
        try:
            output, _ = process.communicate(timeout=60)
        except subprocess.TimeoutExpired:
            process.kill()
            raise
    assert process.returncode == pytest.ExitCode.INTERRUPTED
    assert "golden gate: unable" in output


@pytest.mark.slow
@pytest.mark.parametrize("options", [[], ["-n", "1"]], ids=["one-process", "xdist"])
def test_ctrl_c_waits_for_slow_teardown_of_every_attempt(project, tmp_path, monkeypatch, options):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    project.settings["targets"] = {"default": {"command": "bash -c"}}
    log = project.path / "log"
    # The first teardown is quick, and the second takes longer than a cancelled function may.
    teardown = f"mkdir {project.path}/first || sleep 2.5; echo teardown >> {log}"
    item = {"id": "a", "question": f"echo started >> {log}; sleep 60", "k": 2, "teardown": teardown}
    project.write_set([item | {"expected": {"state": {"file_exists": "a"}}}])
    with project.start_run(*options, start_new_session=True) as process:
        wait_until(lambda: log.exists() and log.read_text().count("started") == 2)
        os.killpg(process.pid, signal.SIGINT)
        output, _ = process.communicate(timeout=60)
    assert process.returncode == pytest.ExitCode.INTERRUPTED, output
    assert log.read_text().count("teardown") == 2, output
    assert list(tmp_path.glob("golden-*")) == []
