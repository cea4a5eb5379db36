"""The output of `--log-level=DEBUG`."""

import logging

import pytest

from tests.support.project import make_item_specs
from tests.support.servers import make_json_reply

TOKEN = "s3cr3t-t0ken-value"
FAILING_TARGET = """
import os


def look_up_order(question):
    raise KeyError("card 4111-1111 with " + os.environ["BOT_TOKEN"] + "\\x1b[2J\\n::error::x")
"""


def get_log_section(run):
    return run.output.partition("golden debug log")[2].partition("= golden set =")[0]


@pytest.mark.usefixtures("with_and_without_xdist")
def test_debug_log_shows_requests_retries_and_gate_decision(project, target_server):
    project.settings["targets"]["default"] |= {
        "url": f"{target_server.url}/?key={TOKEN}",
        "retries": 1,
    }
    target_server.set_reply_sequence("q0", make_json_reply({}, 503), "right")
    project.write_set(make_item_specs(2))
    run = project.run("--log-level=DEBUG")
    log = get_log_section(run)
    assert log.count(f"request: POST {target_server.url}/api/orchestrate?key=[redacted]") == 3
    assert log.count("retrying") == 1
    assert "shop/q1: state=new" in log
    assert "gate: verdict=ok" in log
    assert TOKEN not in run.output


def test_traceback_of_python_target_is_redacted_and_escaped(project, monkeypatch):
    monkeypatch.setenv("BOT_TOKEN", TOKEN)
    project.settings["redact"] = [r"\d{4}-\d{4}"]
    target = {"python": "orders:look_up_order", "headers": {"X-Key": "${BOT_TOKEN}"}}
    project.settings["targets"]["default"] = target
    project.write("orders.py", FAILING_TARGET)
    project.write_set(make_item_specs(1))
    run = project.run("--log-level=DEBUG", "--log-file=debug.log")
    for text in (get_log_section(run), (project.path / "debug.log").read_text()):
        assert 'orders.py", line 6, in look_up_order' in text
        assert "card [redacted] with [redacted]" in text
    assert [text for text in (TOKEN, "4111-1111", "\x1b[2J", "\n::") if text in run.output] == []


def test_debug_log_is_absent_by_default(project):
    project.write_set(make_item_specs(1))
    assert "golden debug log" not in project.run().output


def test_logger_is_restored_after_run(project):
    project.write_set(make_item_specs(1))
    project.run("--log-level=DEBUG")
    logger = logging.getLogger("pytest_golden")
    assert (logger.level, logger.handlers) == (logging.NOTSET, [])
