"""New runs write the rows, files and fingerprints that the release wrote."""

import json

from tests.integration.compatibility import scenario
from tests.integration.compatibility.comparison import load_fixture, normalize_new_output
from tests.integration.compatibility.scenario import FIXTURES


def read_records(path):
    text = path.read_text(encoding="utf-8")
    if path.suffix != ".jsonl":
        return json.loads(text)
    # Lines are in order of arrival.
    records = map(json.loads, text.splitlines())
    return sorted(records, key=lambda record: (record["set"], record["id"], record["attempt"]))


def test_scenario_writes_the_released_rows_and_files(released_project, subtests):
    directory = released_project.directory

    comparisons = {
        "outputs": (scenario.build_history(released_project), load_fixture("scenario_outputs.json"))
    }

    actual_tables = scenario.read_tables(released_project.sqlite_path)
    expected_tables = scenario.read_tables(FIXTURES / "history.sqlite")
    assert actual_tables.keys() == expected_tables.keys()
    for table, rows in expected_tables.items():
        # Only the generator makes this run, which kills its process.
        finished_rows = [row for row in rows if row.get("run_id") != "unfinished"]
        comparisons[table] = actual_tables[table], finished_rows
    for source, output_directory in [
        ("baselines", ""),
        ("runs/regressed", ".golden/live/regressed"),
    ]:
        for path in (FIXTURES / source).iterdir():
            actual_path = directory / output_directory / path.name
            comparisons[path.name] = read_records(actual_path), read_records(path)
    for name, (actual, expected) in comparisons.items():
        with subtests.test(name):
            assert normalize_new_output(actual) == normalize_new_output(expected)


def test_fingerprints_equal_the_released_ones(released_project):
    assert scenario.collect_fingerprints(released_project) == load_fixture("fingerprints.json")
