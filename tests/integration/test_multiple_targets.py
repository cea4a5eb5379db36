"""Multiple targets in one pytest run."""

import json
import re

import pytest

from tests.support.project import make_item_spec, make_item_specs
from tests.support.servers import TargetServer

TARGET_OPTIONS = ["--golden-target=old", "--golden-target=new"]


@pytest.fixture
def new_target_server(project, disabled_judge):
    with TargetServer() as server:
        surfaces = ["public", "internal"]
        project.settings["targets"] = {
            "old": project.target,
            "new": {"url": server.url, "surfaces": surfaces},
        }
        project.write_set(
            [*make_item_specs(10, verified=True), make_item_spec(10, surface="internal")]
        )
        yield server


def read_report(project, target_name):
    return json.loads((project.path / f"out/report.{target_name}.json").read_bytes())


@pytest.mark.slow
@pytest.mark.usefixtures("with_and_without_xdist")
def test_exit_status_is_worst_of_per_target_verdicts(project, target_server, new_target_server):
    target_server.set_wrong_answers("q1")
    first_run = project.run(*TARGET_OPTIONS, "--golden-run-id=r")
    assert (first_run.exit_status, len(target_server.calls), len(new_target_server.calls)) == (
        0,
        10,
        11,
    )
    assert ["q1", "failed", "0/1", "passed", "1/1"] in map(str.split, first_run.output.splitlines())
    assert [read_report(project, name)["run_id"] for name in ("old", "new")] == ["r-old", "r-new"]
    new_target_server.set_wrong_answers("q1")
    run = project.run(*TARGET_OPTIONS)
    verdict_lines = [line for line in run.output.splitlines() if "golden gate" in line]
    assert (run.exit_status, verdict_lines) == (
        1,
        [
            "golden gate for old: ok (9 of 10 items passed)",
            "golden gate for new: regressed (10 of 11 items passed)",
        ],
    )
    assert run.get_junit_case("golden-gate[old]").find("failure") is None
    assert "regressed" in run.get_junit_case("golden-gate[new]").find("failure").get("message")
    assert project.run_cli("gate", "--target=old").exit_status == 0


def test_fixtures_and_custom_tests_are_parametrized_by_target(
    project, target_server, new_target_server
):
    project.write(
        "conftest.py",
        "import pytest\n"
        "@pytest.fixture(scope='session')\n"
        "def golden_target(golden_target):\n"
        "    return {'url': golden_target.url + '/in'}\n",
    )
    project.write(
        "test_custom.py", "def test_custom(golden_answer): assert 'right' in golden_answer.text"
    )
    new_target_server.set_wrong_answers("q1")
    run = project.run(*TARGET_OPTIONS, "test_custom.py", "-k", "[q1]")
    assert [
        [call.path for call in server.calls] for server in (target_server, new_target_server)
    ] == [
        ["/in"],
        ["/in"],
    ]
    assert run.get_junit_case("test_custom[q1]-[old]").find("failure") is None
    assert run.get_junit_case("test_custom[q1]-[new]").find("failure") is not None


def test_url_among_multiple_targets_is_usage_error(project, target_server, new_target_server):
    run = project.run("--golden-target=old", f"--golden-target={new_target_server.url}")
    assert (run.exit_status, target_server.calls) == (4, [])
    assert re.search("targets.*golden.config.yaml", run.output)
