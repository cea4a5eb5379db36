"""The exit status when pytest-cov fails a run whose gate verdict is `ok`."""

from tests.support.project import make_item_specs


def test_coverage_threshold_failure_gives_exit_status_1(project, target_server):
    project.write_set(make_item_specs(10))
    target_server.set_wrong_answers("q0")  # The gate tolerates one failure in 10 items.
    project.write("app.py", "def never_called():\n    return 1\n")
    project.options.remove("-pno:pytest_cov")
    run = project.run("--cov=.", "--cov-fail-under=90", in_subprocess=True)
    assert (run.exit_status, run.verdict) == (1, "ok")
    assert run.finding_codes == []
    assert "pytest fails for another reason" in run.output
