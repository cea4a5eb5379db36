"""Error messages, exit statuses and stored results when a server or a check fails."""

import itertools
import re
import threading
import time

import pytest

from pytest_golden.models.runs import FindingCode
from pytest_golden.reports.notices import NoticeCode
from pytest_golden.transport import rate_limit
from tests.support.project import make_item_specs
from tests.support.servers import CONNECTION_RESET, Reply, make_json_reply, make_judge_reply
from tests.support.streams import encode_event


def make_unbounded_reply():
    return Reply(itertools.repeat(encode_event("content", {"delta": "more " * 20_000})))


@pytest.mark.parametrize(
    ("server_role", "reply", "error_pattern"),
    [
        pytest.param(
            "target",
            Reply(itertools.cycle([b": ping\n\n", 0.05])),
            r"timeout.* 1\.5 s",
            id="target-timeout",
        ),
        pytest.param("judge", Reply([3.0]), r"timeout.* 1\.5 s", id="judge-timeout"),
        pytest.param("target", CONNECTION_RESET, "connection.*127.0.0.1", id="target-reset"),
        pytest.param("judge", CONNECTION_RESET, "connection.*127.0.0.1", id="judge-reset"),
        pytest.param("target", make_unbounded_reply(), "limit.* 1 MB", id="target-size-limit"),
        pytest.param("judge", make_unbounded_reply(), "limit.* 32 MB", id="judge-size-limit"),
    ],
)
def test_server_failure_affects_only_one_item(
    project, target_server, judge_server, server_role, reply, error_pattern
):
    if server_role == "target":
        server, server_settings = target_server, project.target
    else:
        server, server_settings = judge_server, project.settings["judge"]
    project.write_set(make_item_specs(5))
    if "timeout" in error_pattern:
        server_settings["timeout"] = 1.5
    server.script["q1"] = reply
    run = project.run()
    assert (run.exit_status, run.verdict) == (1, "unable")
    assert run.get_item("q1")["reason"].startswith(f"{server_role}: ")
    assert FindingCode.TOO_MANY_ERRORS in run.finding_codes
    assert re.search(error_pattern, run.output.splitlines()[-1])
    assert project.execute_sql("select count(*) from golden_results where passed") == [(4,)]


class RateLimitedHandler:
    """Respond with HTTP 429 after `max_requests` requests in a fixed 0.2-second window."""

    def __init__(self, max_requests, reply, **headers):
        self.max_requests = max_requests
        self.reply = reply
        self.headers = headers
        self.request_windows = []
        self.rejected_count = 0
        self.lock = threading.Lock()

    def __call__(self, _):
        with self.lock:
            window_index = int(5 * time.monotonic())
            if self.request_windows.count(window_index) >= self.max_requests:
                self.rejected_count += 1
                return make_json_reply({}, 429, **self.headers)
            self.request_windows.append(window_index)
        return self.reply


@pytest.mark.slow
@pytest.mark.parametrize(
    "headers", [{}, {"Retry-After": "0.2"}], ids=["no-retry-after", "retry-after"]
)
def test_rate_limited_run_completes_every_item(project, target_server, judge_server, headers):
    project.write_set(make_item_specs(60))
    project.target["retries"] = project.settings["judge"]["retries"] = 2
    target_handler = RateLimitedHandler(6, "right", **headers)
    judge_handler = RateLimitedHandler(4, make_judge_reply(True), **headers)
    questions = [f"q{index}" for index in range(1, 60)]
    target_server.script = dict.fromkeys(questions, target_handler)
    judge_server.script = dict.fromkeys(questions, judge_handler)
    run = project.run("--golden-concurrency=32")
    assert (run.exit_status, run.report["passed"]) == (0, 60)
    rejected_count = target_handler.rejected_count + judge_handler.rejected_count
    assert 0 < rejected_count <= run.report["retries"] + 3


@pytest.mark.slow
def test_circuit_breaker_opens_after_consecutive_429_responses(project, target_server, monkeypatch):
    monkeypatch.setattr(rate_limit, "_RATE_LIMIT_TIMEOUT_SECONDS", 0.3)
    project.write_set(make_item_specs(200))
    project.target["retries"] = 2
    target_server.script = {
        f"q{index}": make_json_reply({"error": "no credit"}, 429) for index in range(200)
    }
    run = project.run()
    assert (run.verdict, run.notice_codes.count(NoticeCode.RUN_NOTE)) == ("unable", 1)
    notice = run.get_notice(NoticeCode.RUN_NOTE)
    assert re.search("target: .*HTTP 429", notice)
    assert run.output.count(notice) == 1
    assert len(target_server.calls) < 30


def test_postgresql_restart_during_run_loses_no_results(
    project, target_server, postgresql_server, postgresql_url
):
    if not postgresql_server.restart:
        pytest.skip("cannot restart the external server that GOLDEN_TEST_DB names")

    def restart_database(_):
        postgresql_server.restart()
        return "right"

    project.settings["db"] = postgresql_url
    project.write_set(make_item_specs(30))
    target_server.delay = 0.1
    target_server.script["q12"] = restart_database
    assert project.run().exit_status == 0
    assert project.execute_sql("select count(*) from golden_results") == [(30,)]
    assert project.run_cli("verify").exit_status == 0


@pytest.mark.parametrize(
    "expected",
    [{"must_match": "(a|aa)+$"}, {"json": {"path": "answer", "schema": {"pattern": "(a|aa)+$"}}}],
    ids=["must-match", "json-schema"],
)
def test_catastrophic_regex_backtracking_times_out(project, target_server, expected):
    project.write_set(make_item_specs(1, expected=expected))
    target_server.script["q0"] = f'"{"a" * 100}!"'
    run = project.run()
    assert FindingCode.TOO_MANY_ERRORS in run.finding_codes
    assert re.search("q0 .*timeout.* 1 s", run.reasons)
