"""Commands and the dashboard read a released history as the release did."""

from tests.integration.compatibility import scenario
from tests.integration.compatibility.comparison import (
    load_fixture,
    mask_unstored_messages,
    mask_volatile_values,
    remove_annotations,
)


def normalize_output(output, project):
    output = mask_unstored_messages(output)
    # The expected outputs are of the SQLite history, whose times and hashes differ.
    return mask_volatile_values(output) if project.database_url else output


def test_commands_print_the_released_json(project_with_history, subtests):
    project = project_with_history
    for command, expected in load_fixture("history_commands.json").items():
        with subtests.test(command):
            actual = project.run_json(command)
            assert normalize_output(actual, project) == normalize_output(expected, project)
    assert scenario.read_csv_report(project) == (
        (scenario.FIXTURES / "report.csv").read_bytes().decode()
    )


def test_postgresql_history_has_the_released_seal(released_project, postgresql_url):
    released_project.load_postgresql_history(postgresql_url)

    assert released_project.run_json("verify") == load_fixture("postgresql_verify.json")


def test_dashboard_serves_the_released_api(project_with_history, subtests):
    project = project_with_history
    responses = scenario.collect_api_responses(project)

    for path, expected in load_fixture("api_routes.json").items():
        with subtests.test(path):
            actual = responses["routes"][path]
            assert normalize_output(actual, project) == normalize_output(expected, project)
    description = load_fixture("api_description.json")
    assert responses["serve"] == description["serve"]
    for section in ("paths", "components"):
        actual, expected = responses["openapi"][section], description["openapi"][section]
        assert remove_annotations(actual) == remove_annotations(expected)
