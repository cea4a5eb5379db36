"""Detection of edits to the history by its hash chain, and resealing and pruning."""

import re

import pytest

from pytest_golden.models.runs import FindingCode
from tests.support.project import make_item_spec, make_item_specs

pytestmark = pytest.mark.usefixtures("disabled_judge")
REGRESSED_RUN_FILTER = "run_id = 'bad'"
DELETE_RUN_STATEMENTS = [
    f"delete from golden_{table} where {REGRESSED_RUN_FILTER}"
    for table in ("attempts", "results", "runs")
]


@pytest.fixture
def three_stored_runs(project, target_server, disabled_judge):
    project.write_set(make_item_specs(5, verified=True))
    project.run("--golden-run-id=good")
    target_server.script["q1"] = "A private matter."
    project.run("--golden-run-id=bad")
    project.run("--golden-run-id=last", "-k", "q2")
    target_server.set_wrong_answers()


@pytest.mark.parametrize(
    ("statements", "violation_pattern"),
    [
        (
            ["update golden_results set passed = false where item_id = 'q3'"],
            "'good'.*shop/q3.*golden_results",
        ),
        (
            [f"update golden_results set standing = 'steady' where {REGRESSED_RUN_FILTER}"],
            "'bad'.*shop/q.*golden_results",
        ),
        (
            [f"update golden_results set reason = '' where {REGRESSED_RUN_FILTER}"],
            "'bad'.*shop/q1.*golden_results",
        ),
        (
            [f"delete from golden_results where {REGRESSED_RUN_FILTER} and item_id = 'q1'"],
            r"'bad'\D+4 result\D+5",
        ),
        (
            [f"update golden_runs set verdict = 'ok' where {REGRESSED_RUN_FILTER}"],
            "'bad'.*run_digest=",
        ),
        (DELETE_RUN_STATEMENTS, r"'bad'.*golden_runs\D+0 rows"),
        (
            [*DELETE_RUN_STATEMENTS, f"delete from golden_seals where {REGRESSED_RUN_FILTER}"],
            "'last'.*seal=",
        ),
        (["delete from golden_seals"], "'good'.*golden_seals"),
    ],
    ids=[
        "passed-updated",
        "item-state-updated",
        "reason-updated",
        "result-deleted",
        "verdict-updated",
        "run-deleted",
        "run-and-chain-hash-deleted",
        "all-chain-hashes-deleted",
    ],
)
@pytest.mark.usefixtures("three_stored_runs")
def test_edited_history_gives_unable_verdict_until_resealed(project, statements, violation_pattern):
    for statement in statements:
        project.execute_sql(statement)
    verification = project.run_cli("verify")
    assert verification.exit_status == 1
    assert re.search(violation_pattern, verification.output.splitlines()[0]), verification.output
    run = project.run("--golden-run-id=after")
    assert run.verdict == "unable"
    assert re.search(violation_pattern, run.reasons)
    for maintenance_arguments in (["accept", "bad", "--reason=x"], ["prune", "--texts=bad"]):
        assert project.run_cli(*maintenance_arguments).exit_status == 4
    assert project.run_cli("accept", "after", "--reseal", "--reason=a slip").exit_status == 0
    assert "a slip" in project.run_cli("history").output
    assert project.run().verdict == "ok"
    assert project.run_cli("verify").exit_status == 0


@pytest.mark.usefixtures("three_stored_runs")
def test_unreadable_run_is_reported(project):
    project.execute_sql(f"update golden_runs set evidence = 'x' where {REGRESSED_RUN_FILTER}")
    assert re.search("'bad'.*invalid.*golden_runs", project.run().reasons)
    project.execute_sql("update golden_results set standing = 'x' where run_id = 'good'")
    result = project.run_cli("accept", "--reseal", "--reason=x")
    assert result.exit_status == 4
    assert re.search("'good'.*invalid.*golden_results", result.output), result.output


@pytest.mark.usefixtures("database_backend", "three_stored_runs")
def test_stored_gate_verifies_run_and_baseline(project):
    assert project.run_cli("verify", "--json").report["intact"]
    project.execute_sql(f"update golden_attempts set answer = 'right' where {REGRESSED_RUN_FILTER}")
    assert project.run_cli("verify", "--json").report["first"] == "bad"
    assert project.run_cli("gate", "--json").verdict == "unable"
    project.run_cli("accept", "--reseal", "--reason=x")
    assert project.run_cli("gate", "--json").verdict == "regressed"
    project.execute_sql("update golden_results set score = 0.5 where run_id = 'good'")
    assert project.run_cli("gate", "--json").verdict == "unable"
    project.settings["project"] = "another"
    assert project.run().verdict == "ok"


@pytest.mark.usefixtures("database_backend", "three_stored_runs")
def test_pruning_texts_preserves_hash_chain_and_regression(project, target_server):
    assert project.run_cli("prune", "--texts=bad").exit_status == 0
    stored_rows = project.execute_sql("select * from golden_results")
    stored_rows += project.execute_sql("select * from golden_attempts")
    file_contents = [
        path.read_bytes() for path in (project.path / ".golden").rglob("*") if path.is_file()
    ]
    assert "private" not in repr([stored_rows, file_contents])
    assert project.run_cli("verify").exit_status == 0
    assert "texts pruned" in project.run_cli("history").output
    target_server.set_wrong_answers("q1")
    assert project.run().report["regressions"] == ["q1"]


@pytest.mark.usefixtures("database_backend")
def test_pruning_runs_preserves_hash_chain_and_regression(project):
    project.write_set([make_item_spec(0, tags=["required"]), *make_item_specs(5)[1:]])
    for run_id in "abc":
        project.run(f"--golden-run-id={run_id}")
    project.write_set(make_item_specs(5)[1:])
    project.run("--golden-run-id=d")
    assert project.run_cli("prune", "--older-than=1", "--json").report["removed"] == []
    dry_run_report = project.run_cli("prune", "--keep=1", "--dry-run", "--json").report
    assert (dry_run_report["removed"], dry_run_report["kept"]) == (["b", "a"], ["c"])
    assert project.run_cli("prune", "--keep=1", "--json").report["removed"] == ["b", "a"]
    assert sorted(path.name for path in (project.path / ".golden/live").iterdir()) == ["c", "d"]
    assert project.execute_sql("select count(*) from golden_results") == [(9,)]
    assert project.run_cli("verify").exit_status == 0
    run = project.run()
    assert (run.finding_codes, run.reason_subjects) == ([FindingCode.REQUIRED_ITEM_REMOVED], ["q0"])
