"""One run in several processes: concurrent shards and remote xdist workers."""

import subprocess
import sys

import pytest

from tests.support.project import make_item_specs
from tests.support.servers import find_unused_port

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("disabled_judge")]


def start_shard(project, shard_index, *arguments):
    return project.start_run(
        "--golden-run-id=r",
        f"--golden-shard={shard_index}/3",
        f"--junitxml={shard_index}.xml",
        f"--golden-json={shard_index}.json",
        *arguments,
    )


def test_concurrent_shards_finalize_run_once(project, target_server, postgresql_url):
    project.settings["db"] = postgresql_url
    project.write_set(make_item_specs(30))
    processes = [start_shard(project, 1, "-n1"), start_shard(project, 2), start_shard(project, 3)]
    outputs = [process.communicate()[0] for process in processes]
    assert [process.returncode for process in processes] == [0, 0, 0], outputs
    assert sum("30 of 30 items passed" in output for output in outputs) == 1
    assert (len(target_server.calls), project.execute_sql("select verdict from golden_runs")) == (
        30,
        [("ok",)],
    )


@pytest.fixture
def socket_worker_options(project):
    """Start two execnet socket servers, and yield the xdist options that connect to them."""
    endpoints = [f"127.0.0.1:{find_unused_port()}" for _ in range(2)]
    command = [sys.executable, "-u", "-m", "execnet.script.socketserver"]
    servers = [
        subprocess.Popen([*command, endpoint], stdout=subprocess.PIPE) for endpoint in endpoints
    ]
    for server in servers:
        assert any(b"Entering Accept loop" in line for line in server.stdout)
    yield [
        "--dist=load",
        *(f"--tx=socket={endpoint}//chdir={project.path}" for endpoint in endpoints),
    ]
    for server in servers:
        server.kill()
        server.communicate()


def test_remote_workers_share_concurrency_limit_and_history(
    project, target_server, socket_worker_options
):
    project.write_set(make_item_specs(30, verified=True))
    project.run()
    target_server.calls.clear()
    target_server.peak_concurrency, target_server.delay = 0, 0.01
    # Large answers make several threads write to one socket concurrently.
    target_server.script = {f"q{index}": "right " * 50_000 for index in range(30)} | {
        "q7": "No idea."
    }
    run = project.run(*socket_worker_options, "--golden-concurrency=3", in_subprocess=True)
    assert (run.exit_status, run.report["regressions"], run.report["passed"]) == (1, ["q7"], 29)
    passing_questions = [question for question in target_server.questions if question != "q7"]
    assert sorted(set(target_server.questions)) == sorted([*passing_questions, "q7"])
    assert target_server.peak_concurrency <= 3
    assert project.execute_sql("select count(*) from golden_results") == [(60,)]
