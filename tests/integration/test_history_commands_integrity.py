"""`goldeneval history` and `compare` apply the same integrity checks as the dashboard."""

from tests.support.dashboard_history import seed_history


def test_run_list_warns_about_deleted_result_and_keeps_recorded_verdict(project):
    seed_history(project)
    project.execute_sql("delete from golden_results where item_id = 'item-1'")

    result = project.run_cli("history", "--json")

    assert (result.exit_status, len(result.report["warnings"])) == (0, 1)
    assert result.report["runs"][0]["verdict"] == "ok"


def test_comparison_gives_unable_verdict_after_attempt_is_deleted(project):
    seed_history(project)
    project.execute_sql("delete from golden_attempts where item_id = 'item-0'")

    result = project.run_cli("compare", "run-0", "run-1", "--json")

    assert (result.exit_status, len(result.report["warnings"])) == (0, 1)
    assert [run["verdict"] for run in result.report["runs"]] == ["unable", "unable"]
