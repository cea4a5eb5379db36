"""The exit status: the gate overrides only golden item failures, and only in a complete run."""

import re

import pytest

from pytest_golden.models.runs import FindingCode
from tests.support.project import make_item_spec, make_item_specs
from tests.support.servers import find_unused_port, make_json_reply


@pytest.fixture(autouse=True)
def one_tolerated_failure(project, target_server):
    project.write_set(make_item_specs(10))
    target_server.set_wrong_answers("q0")


@pytest.mark.usefixtures("with_and_without_xdist")
@pytest.mark.parametrize(
    "module_source",
    ["def test_it(): assert 0", "import missing_module", "def test_it(golden_answer): assert 0"],
    ids=["regular-test", "collection-error", "golden-answer-test"],
)
@pytest.mark.slow
def test_non_golden_failure_gives_nonzero_exit_status(project, module_source):
    project.write("test_other.py", module_source)
    assert project.run("test_other.py").exit_status in (1, 2)


def test_fixture_teardown_error_gives_exit_status_1(project):
    project.write(
        "conftest.py",
        "import pytest\n@pytest.fixture(scope='session', autouse=True)\ndef app():\n yield\n 1/0",
    )
    assert project.run().exit_status == 1


@pytest.mark.usefixtures("with_and_without_xdist")
def test_exitfirst_gives_unable_verdict(project):
    run = project.run("-x")
    assert run.exit_status in (1, 2)
    assert run.verdict == "unable"
    assert FindingCode.RUN_ERROR in run.finding_codes
    assert "stopping after 1 failures" in run.reasons


def test_report_mode_keeps_verdict_and_exits_with_status_0(project, target_server):
    target_server.set_wrong_answers("q0", "q1", "q2")
    target_server.script["q3"] = make_json_reply({}, 500)
    run = project.run("--golden-gate=report")
    assert (run.exit_status, run.verdict) == (0, "unable")
    assert FindingCode.PASS_RATE_BELOW_MINIMUM in run.finding_codes
    assert run.get_junit_case("golden-gate").find("failure") is None


def test_max_errors_tolerates_error_in_unverified_item_only(project, target_server):
    project.settings["gate"]["max_errors"] = 1
    target_server.script["q1"] = make_json_reply({}, 500)
    assert project.run().exit_status == 0
    project.write_set([make_item_spec(1, verified=True), *make_item_specs(10)[2:]])
    assert project.run().verdict == "unable"


@pytest.mark.usefixtures("with_and_without_xdist")
@pytest.mark.parametrize(
    ("settings_override", "error_pattern"),
    [
        ({"targets": {}}, "--golden-target=URL"),
        ({"targets": {"a": {"python": "nowhere:ask"}}}, "nowhere:ask.*ModuleNotFoundError"),
        ({"judge": {}}, "q0.*--golden-judge=URL"),
        (
            {"db": f"postgresql://u:hunter2pw@127.0.0.1:{find_unused_port()}/x"},
            r"database postgresql\S+@127\.0\.0\.1:\d+/x",
        ),
    ],
    ids=["no-target", "unimportable-function", "no-judge", "unreachable-database"],
)
@pytest.mark.slow
def test_usage_error_is_reported_before_any_request(
    project, target_server, settings_override, error_pattern
):
    project.write_set([make_item_spec(0, expected={"rubric": "Is polite."})], name="tone")
    project.settings |= settings_override
    run = project.run("--showlocals")
    assert (run.exit_status, target_server.calls) == (4, [])
    assert re.search(error_pattern, run.output)
    assert "hunter2pw" not in run.output


@pytest.mark.parametrize(
    ("settings_text", "error_pattern"),
    [("", "q0.*--golden-judge=URL"), ("judge:\n", "custom.yaml:1: judge.*empty")],
    ids=["missing-key", "empty-key"],
)
def test_rubric_without_configured_judge_is_usage_error(
    project, target_server, settings_text, error_pattern
):
    project.write_set(
        [make_item_spec(0, expected={"must_include": "right", "rubric": "Is polite."})]
    )
    project.write("custom.yaml", settings_text)
    run = project.run("--golden-config=custom.yaml", f"--golden-target={target_server.url}")
    assert (run.exit_status, target_server.calls) == (4, [])
    assert re.search(error_pattern, run.output)


def test_golden_judge_fixture_works_without_judge_settings(project, judge_server):
    del project.settings["judge"]
    project.write(
        "conftest.py",
        "import pytest\n@pytest.fixture(scope='session')\n"
        f"def golden_judge(): return {judge_server.url!r}\n",
    )
    project.write_set(
        [make_item_spec(0, expected={"must_include": "right", "rubric": "Is polite."})]
    )
    assert project.run().get_item("q0")["judge_status"] == "ok"
    assert judge_server.calls


def test_invalid_set_prevents_requests_for_valid_sets(project, target_server):
    project.write("golden/broken.yaml", "- id: a\n  question: b\n  expected:\n")
    run = project.run()
    assert (run.exit_status, target_server.calls) == (4, [])
    assert re.search("golden/broken.yaml:3: expected.*empty", run.output)


def test_empty_golden_selection_gives_nonzero_exit_status(project):
    project.write("test_other.py", "def test_it(): assert True")
    assert project.run("-k", "nothing").exit_status == 5
    run = project.run("test_other.py", "-k", "test_it")
    assert (run.exit_status, run.verdict) == (1, "unable")


def test_duplicate_run_id_is_usage_error(project):
    assert project.run("--golden-run-id=nightly").report["run_id"] == "nightly"
    second_run = project.run("--golden-run-id=nightly")
    assert second_run.exit_status == 4
    assert re.search("nightly.*--golden-run-id", second_run.output)


def test_unwritable_report_path_gives_unable_verdict(project):
    project.write("blocked", "a file, not a directory")
    run = project.run("--golden-json=blocked/report.json")
    assert run.exit_status == 1
    assert FindingCode.STORAGE_FAILED in run.finding_codes
    assert re.search("Error.*blocked", run.output)
    assert project.execute_sql("select verdict from golden_runs") == [("unable",)]
