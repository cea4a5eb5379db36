"""The `--log-level` option that all commands share."""

import json
import re

import pytest

from pytest_golden.cli.group import goldeneval
from pytest_golden.cli.main import main
from pytest_golden.core.logs import logger
from tests.support.init_command import SECRET, run_init
from tests.support.project import make_item_spec, run_cli


def get_logger_state():
    return logger.level, list(logger.handlers)


@pytest.mark.parametrize("command_name", goldeneval.commands)
def test_every_command_has_log_level_option(command_name):
    assert "--log-level LEVEL" in run_cli(command_name, "--help").output


def test_log_records_go_to_stderr_and_stdout_stays_json(pytester, target_server, capsys):
    with pytest.raises(SystemExit):
        main(["init", "--url", target_server.url, "--json", "--log-level", "debug"])
    captured = capsys.readouterr()
    assert json.loads(captured.out)["preset"] == "orchestrate"
    assert re.search(rf"DEBUG client: .*POST {re.escape(target_server.url)}", captured.err)


@pytest.mark.parametrize(
    ("options", "has_debug_records"),
    [(["--log-level=DEBUG"], True), (["--log-level=WARNING"], False), ([], False)],
)
def test_log_level_filters_records(project, options, has_debug_records):
    project.write_set([make_item_spec(0)])
    output = project.run_cli("validate", "--judge", *options).output
    assert (" DEBUG " in output) is has_debug_records


def test_log_records_do_not_contain_credentials(pytester, target_server):
    output = run_init("--url", f"{target_server.url}/bot?key={SECRET}", "--log-level=DEBUG").output
    assert " DEBUG " in output
    assert SECRET not in output


@pytest.mark.parametrize(
    ("arguments", "expected_status"),
    [(["schema"], 0), (["validate", "--target=unknown"], 4), (["mine", "missing.jsonl"], 4)],
    ids=["success", "input-error", "usage-error"],
)
def test_logger_is_restored_after_command(project, arguments, expected_status):
    original_state = get_logger_state()
    assert project.run_cli(*arguments, "--log-level=DEBUG").exit_status == expected_status
    assert get_logger_state() == original_state


def test_unknown_log_level_is_usage_error(project):
    result = project.run_cli("schema", "--log-level=verbose")
    assert (result.exit_status, "--log-level" in result.output) == (4, True)
