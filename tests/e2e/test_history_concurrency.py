"""Several pytest processes that write to one history database."""

import pytest

from tests.support.project import make_item_specs


@pytest.mark.slow
@pytest.mark.usefixtures("database_backend")
def test_eight_processes_write_concurrently_to_empty_database(project):
    project.write_set(make_item_specs(20))
    processes = [
        project.start_run(f"--junitxml={index}.xml", f"--golden-json={index}.json")
        for index in range(8)
    ]
    outputs = [process.communicate()[0] for process in processes]
    assert [process.returncode for process in processes] == [0] * 8, outputs
    assert project.execute_sql("select count(*) from golden_results") == [(160,)]
    assert project.run_cli("verify", "--json").report["intact"]
