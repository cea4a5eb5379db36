"""Request prefetching: concurrency limits, fixture scopes, xdist and the circuit breaker."""

import re
import threading

import pytest

from pytest_golden.models.runs import FindingCode
from pytest_golden.reports.notices import NoticeCode
from tests.support.project import make_item_spec, make_item_specs
from tests.support.servers import find_unused_port, make_json_reply


@pytest.mark.usefixtures("with_and_without_xdist")
@pytest.mark.slow
def test_prefetch_saturates_concurrency_limits_without_duplicate_requests(
    project, target_server, judge_server
):
    project.write_set(make_item_specs(40))
    project.target["concurrency"], project.settings["judge"]["concurrency"] = 5, 3
    target_server.delay = judge_server.delay = 0.08
    run = project.run()
    assert (target_server.peak_concurrency, judge_server.peak_concurrency) == (5, 3)
    assert len(target_server.questions) == len(set(target_server.questions)) == 40
    assert all(float(run.get_junit_case(f"[q{index}]").get("time")) >= 0.16 for index in range(40))


def test_slow_item_does_not_block_later_items(project, target_server):
    project.write_set(make_item_specs(80))
    last_request_received = threading.Event()
    target_server.script["q0"] = lambda _: (
        "right" if last_request_received.wait(20) else "timed out"
    )
    target_server.script["q79"] = lambda _: last_request_received.set() or "right"
    assert project.run().report["passed"] == 80


def test_function_scoped_fixture_disables_prefetch_by_default(project, target_server):
    project.write_set(make_item_specs(4))
    project.write("conftest.py", "import pytest\n@pytest.fixture(autouse=True)\ndef reset(): pass")
    target_server.delay = 0.1
    output = project.run().output
    assert target_server.peak_concurrency == 1
    assert "fixture reset" in output
    assert "--golden-ahead=always" in output
    project.run("--golden-ahead=always")
    assert target_server.peak_concurrency > 1


@pytest.mark.usefixtures("with_and_without_xdist")
def test_requests_are_sent_before_module_fixture_teardown(project):
    for set_name in ("a", "b"):
        project.write_set(
            [make_item_spec(index, question=f"{set_name}{index}") for index in range(12)],
            name=f"{set_name}/{set_name}",
        )
        project.write(
            f"golden/{set_name}/conftest.py",
            "import pytest, time\n@pytest.fixture(scope='module')\ndef golden_target():\n"
            "    is_active = True\n"
            "    def get_answer(question):\n"
            "        time.sleep(0.02)\n"
            f"        return 'right' if is_active and question[0] == '{set_name}' else 'wrong'\n"
            "    yield get_answer\n    is_active = False\n",
        )
    assert project.run().report["passed"] == 24


@pytest.mark.slow
def test_worker_crash_gives_unable_verdict_with_all_result_rows(project):
    project.write_set(make_item_specs(200))
    project.write(
        "conftest.py",
        "import os\ndef pytest_runtest_setup(item):\n    if '[q20]' in item.name: os._exit(1)",
    )
    run = project.run("-n", "2")
    assert (run.exit_status, run.verdict) == (1, "unable")
    assert FindingCode.RUN_ERROR in run.finding_codes
    assert re.search("interrupted.*worker.*crash", run.reasons)
    assert project.execute_sql("select count(*) from golden_results") == [(200,)]
    assert run.report["passed"] >= 150


@pytest.mark.parametrize("distribution_mode", ["loadfile", "worksteal", "each"])
def test_xdist_distribution_mode_sends_one_request_per_item(
    project, target_server, distribution_mode
):
    project.write_set(make_item_specs(12))
    run = project.run("-n", "2", "--dist", distribution_mode)
    assert (run.exit_status, run.report["passed"], len(target_server.calls)) == (0, 12, 12)


def test_circuit_breaker_opens_after_consecutive_401_responses(project, target_server):
    project.write_set(make_item_specs(100))
    target_server.build_reply = lambda _: make_json_reply({"error": "unauthorized"}, 401)
    run = project.run()
    assert (run.verdict, run.report["errors"]) == ("unable", 100)
    assert len(target_server.calls) <= 16
    assert run.notice_codes.count(NoticeCode.RUN_NOTE) == 1
    notice = run.get_notice(NoticeCode.RUN_NOTE)
    assert re.search("target: .*HTTP 401", notice)
    assert run.output.count(notice) == 1


def test_target_requests_stop_when_judge_is_unreachable(project, target_server):
    project.write_set(make_item_specs(200))
    project.settings["judge"]["url"] = f"http://127.0.0.1:{find_unused_port()}"
    run = project.run()
    notice = run.get_notice(NoticeCode.RUN_NOTE)
    assert re.search("judge: .*connection", notice)
    assert notice in run.output
    assert len(target_server.calls) < 60
