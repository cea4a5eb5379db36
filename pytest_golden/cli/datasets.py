"""The commands that operate on sets: `validate`, `mine`, `import`, `export` and `schema`."""

from pathlib import Path

import click

from pytest_golden.cli.group import FILE_PATH, register_command
from pytest_golden.core.output import CommandOutput
lazy from pytest_golden.datasets.importer import ImportOptions
lazy from pytest_golden.services.conversion import (
    OutputFile,
    export_schema,
    export_sets,
    get_custom_checks,
    import_set,
)
lazy from pytest_golden.services.mining import mine_logs
lazy from pytest_golden.services.project import ProjectContext
lazy from pytest_golden.services.validation.validator import validate_sets

type _KeyValuePairs = list[tuple[str, str]]

_output_option = click.option(
    "-o", "--output", "output_path", type=FILE_PATH, help="Default: standard output."
)
_force_option = click.option(
    "--force", "should_overwrite", is_flag=True, help="Replace the output file if it exists."
)
_custom_check_option = click.option(
    "--custom-check", "check_names", multiple=True, metavar="KEY", help="A check that a hook adds."
)


def _parse_key_value_pairs(
    _context: click.Context, option: click.Parameter, arguments: tuple[str, ...]
) -> _KeyValuePairs:
    """Split each of `arguments` at its first `=`. Neither side may be empty."""
    pairs = []
    for argument in arguments:
        key, _, value = argument.partition("=")
        if not (key.strip() and value):
            raise click.BadParameter(f"write it as {option.metavar}")
        pairs.append((key.strip(), value))
    return pairs


@register_command("validate")
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path))
@click.option(
    "--red",
    "should_run_red",
    is_flag=True,
    help="Run setup and the checks with no agent: they must fail.",
)
@click.option(
    "--green",
    "should_run_green",
    is_flag=True,
    help="Run each solution: the checks must then pass.",
)
@click.option(
    "--judge",
    "should_check_judge",
    is_flag=True,
    help="Have the judge grade three answers with known verdicts.",
)
@click.option("--strict", "is_strict", is_flag=True, help="Count warnings as errors.")
@click.option(
    "--target",
    "target_name",
    metavar="NAME",
    help="The target whose env and timeout apply to scripts.",
)
def run_validation(
    project: ProjectContext,
    paths: tuple[Path, ...],
    should_run_red: bool,
    should_run_green: bool,
    should_check_judge: bool,
    is_strict: bool,
    target_name: str | None,
) -> CommandOutput:
    """Report errors and warnings in sets, without calling a target.

    The default is the project's directory `golden`.
    """
    return validate_sets(
        project,
        paths,
        target_name,
        should_run_red=should_run_red,
        should_run_green=should_run_green,
        should_check_judge=should_check_judge,
        is_strict=is_strict,
    )


@register_command("mine")
@click.argument(
    "log_paths",
    metavar="LOGS...",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
)
@click.option(
    "--where",
    "record_filter",
    default="true",
    metavar="JQ",
    help="A jq filter that selects failed records. Default: all.",
)
@click.option(
    "--question",
    "question_query",
    default=".question",
    show_default=True,
    metavar="PATH",
    help="The jq path of the question in a record.",
)
@click.option(
    "--set",
    "set_paths",
    multiple=True,
    type=click.Path(exists=True, path_type=Path),
    help="Exclude this set's questions; may repeat. Default: the directory `golden`.",
)
@click.option(
    "--limit",
    "max_drafts",
    type=click.IntRange(1),
    default=50,
    show_default=True,
    help="The maximum number of drafts.",
)
@click.option("-o", "--out", "output_path", type=FILE_PATH, help="A new file to write.")
def run_mining(
    project: ProjectContext,
    log_paths: tuple[Path, ...],
    record_filter: str,
    question_query: str,
    set_paths: tuple[Path, ...],
    max_drafts: int,
    output_path: Path | None,
) -> CommandOutput:
    """Draft items from the failures in JSON Lines logs."""
    return mine_logs(
        project,
        log_paths,
        record_filter=record_filter,
        question_query=question_query,
        set_paths=set_paths,
        max_drafts=max_drafts,
        output_path=output_path,
    )


@register_command("import")
@click.argument("source_path", metavar="FILE", type=FILE_PATH)
@_output_option
@click.option(
    "--map",
    "column_mappings",
    multiple=True,
    metavar="KEY=COLUMN",
    callback=_parse_key_value_pairs,
    help="Fill a key from a column. With must_include.any, one of its entries is enough.",
)
@click.option(
    "--set",
    "constant_values",
    multiple=True,
    metavar="KEY=VALUE",
    callback=_parse_key_value_pairs,
    help="Set this value in every item.",
)
@click.option(
    "--split",
    "separator",
    metavar="TEXT",
    help="The list separator in a cell, besides a line break.",
)
@_custom_check_option
@_force_option
def run_import(
    project: ProjectContext,
    source_path: Path,
    output_path: Path | None,
    column_mappings: _KeyValuePairs,
    constant_values: _KeyValuePairs,
    separator: str | None,
    check_names: tuple[str, ...],
    should_overwrite: bool,
) -> CommandOutput:
    """Convert promptfoo tests, DeepEval goldens, a table or a list of records to a YAML set."""
    custom_checks = get_custom_checks(project, check_names)
    options = ImportOptions(column_mappings, constant_values, separator, custom_checks)
    return import_set(source_path, options, OutputFile(output_path, should_overwrite))


@register_command("export")
@click.argument(
    "set_paths", metavar="SETS...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@click.option("--to", type=click.Choice(["promptfoo"]), required=True, expose_value=False)
@_output_option
@_custom_check_option
@_force_option
def run_export(
    project: ProjectContext,
    set_paths: tuple[Path, ...],
    output_path: Path | None,
    check_names: tuple[str, ...],
    should_overwrite: bool,
) -> CommandOutput:
    """Write set files or directories as another tool's tests."""
    custom_checks = get_custom_checks(project, check_names)
    return export_sets(set_paths, custom_checks, OutputFile(output_path, should_overwrite))


@register_command("schema")
@click.option(
    "--settings",
    "is_settings_schema",
    is_flag=True,
    help="Print the schema of golden.config.yaml instead.",
)
@_output_option
@_custom_check_option
@_force_option
def print_schema(
    project: ProjectContext,
    is_settings_schema: bool,
    output_path: Path | None,
    check_names: tuple[str, ...],
    should_overwrite: bool,
) -> CommandOutput:
    """Print the JSON Schema of a set, which gives editors completion."""
    return export_schema(
        get_custom_checks(project, check_names),
        OutputFile(output_path, should_overwrite),
        is_settings_schema=is_settings_schema,
    )
