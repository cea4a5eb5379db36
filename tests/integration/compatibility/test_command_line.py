"""Option names, editor schemas and the --json output of commands that need no history."""

import json

from tests.integration.compatibility import scenario
from tests.integration.compatibility.comparison import (
    inline_definitions,
    load_fixture,
    map_scalars,
    normalize_new_output,
    remove_annotations,
)

# Settings that were added after the release, by schema definition.
ADDED_SETTINGS = {
    "TargetSettings": ("kind", "address", "options"),
    "JudgeSettings": ("kind", "options"),
    "GateSettings": ("rules",),
}


def normalize_schema(schema):
    for name, keys in ADDED_SETTINGS.items():
        for key in keys:
            schema["$defs"].get(name, {}).get("properties", {}).pop(key, None)
    return inline_definitions(remove_annotations(schema))


def normalize_command_result(result):
    output = dict(result["output"])
    if "$schema" in output:
        return result["exit_status"], normalize_schema(output)
    for finding in output.get("findings", ()):
        finding.pop("code", None)  # added after the release
    if "yaml" in output:
        lines = output["yaml"].splitlines()
        output["yaml"] = [line for line in lines if not line.lstrip().startswith("#")]
    # The last digits of a confidence interval depend on the platform's math library.
    output = map_scalars(output, lambda v, _: round(v, 9) if isinstance(v, float) else v)
    return result["exit_status"], normalize_new_output(output)


def test_commands_and_options_keep_their_names(released_project):
    actual = scenario.collect_option_names(released_project)
    for command, option_names in load_fixture("option_names.json").items():
        # --format is no longer a closed list. The commands in the fixtures use its values.
        expected = {"--format" if name.startswith("--format") else name for name in option_names}
        assert expected - set(actual[command]) == set(), command


def test_editor_schemas_keep_their_constraints(released_project):
    for command, expected in load_fixture("editor_schemas.json").items():
        actual = json.loads(released_project.run_cli(command)[1])
        assert normalize_schema(actual) == normalize_schema(expected), command


def test_file_commands_print_the_released_json(released_project, subtests):
    for command, expected in load_fixture("file_commands.json").items():
        with subtests.test(command):
            actual = released_project.run_json(command)
            assert normalize_command_result(actual) == normalize_command_result(expected)


def test_init_prints_the_released_json(released_project):
    actual = scenario.collect_init_outputs(released_project)

    assert normalize_new_output(actual) == normalize_new_output(load_fixture("init_outputs.json"))
