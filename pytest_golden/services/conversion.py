"""`goldeneval import`, `export` and `schema`."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from textwrap import indent
from typing import Any

from pytest_golden.checks.evaluation import get_argument_validators
from pytest_golden.core.errors import ErrorCode, InputError
from pytest_golden.core.output import CommandOutput
from pytest_golden.core.text import format_count
from pytest_golden.datasets.conversion import ConversionWarnings
from pytest_golden.datasets.editor_schema import build_set_schema, build_settings_schema
from pytest_golden.datasets.formats.promptfoo_export import convert_to_promptfoo_test
from pytest_golden.datasets.importer import ImportOptions, SetImporter
from pytest_golden.datasets.loader import ArgumentValidators, load_sets
from pytest_golden.parsing.diagnostics import DiagnosticCollector, format_location
from pytest_golden.parsing.files import YAML_SUFFIXES
from pytest_golden.parsing.yaml_writer import dump_yaml, format_comment
from pytest_golden.services.project import ProjectContext

_MAX_DISPLAYED_ERRORS = 10
_EXPORT_HEADER = (
    "Tests for promptfoo, from `goldeneval export`. Use them with the prompt '{{question}}'."
)


@dataclass(frozen=True)
class OutputFile:
    """The destination that `--output` and `--force` specify."""

    # None for standard output.
    path: Path | None
    should_overwrite: bool = False

    def validate_path(self, suffixes: Sequence[str], input_paths: Collection[Path] = ()) -> None:
        """Raise `InputError` unless the path ends in one of `suffixes` and may be written.

        A file in `input_paths` is never overwritten.
        """
        if not self.path:
            return
        location = format_location(self.path)
        if self.path.suffix.lower() not in suffixes:
            message = f"{location}: the --output file name must end in {' or '.join(suffixes)}"
            raise InputError(message, ErrorCode.UNSUPPORTED_FORMAT)
        if not self.path.exists():
            return
        if any(path.exists() and self.path.samefile(path) for path in input_paths):
            message = f"{location} is an input file; choose another --output path"
            raise InputError(message, ErrorCode.INVALID_VALUE)
        if not self.should_overwrite:
            message = f"{location} exists; choose another --output path, or pass --force"
            raise InputError(message, ErrorCode.DUPLICATE)

    def write_content(self, content: str, description: str, notes: Sequence[str] = ()) -> list[str]:
        """Write `content` and return the lines to print: a summary, or `content` if no path."""
        if not self.path:
            return [content.removesuffix("\n")]
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_text(content, encoding="utf-8", newline="\n")
        return [f"Wrote {description} to {format_location(self.path)}.", *notes]


def import_set(source_path: Path, options: ImportOptions, output: OutputFile) -> CommandOutput:
    """Convert `source_path` to a YAML set. Invalid items are commented out and fail the command."""
    output.validate_path(YAML_SUFFIXES, [source_path])
    importer = SetImporter(source_path, options)
    entries = list(importer.iter_items())
    invalid_count = sum(1 for _, item_errors in entries if item_errors)
    valid_count = len(entries) - invalid_count
    errors = list(dict.fromkeys(error for _, item_errors in entries for error in item_errors))
    warnings = list(importer.warnings.format_lines())
    if not valid_count:
        remedy = "no item can be imported; --map KEY=COLUMN maps a column to a key or a check"
        raise InputError("\n".join([*errors[:_MAX_DISPLAYED_ERRORS], *warnings, remedy]))
    content = format_comment("\n".join([f"Imported from {source_path.name}.", *warnings]))
    if importer.header:
        content += dump_yaml(importer.header)
    content += "items:\n"
    content += "\n".join(_format_item(item, item_errors) for item, item_errors in entries)
    notes = [f"Read as: {' '.join(importer.mappings)}"] if importer.mappings else []
    notes += warnings
    if invalid_count:
        notes.append(f"{format_count(invalid_count, 'item')} cannot run yet, kept as comments:")
        notes += [f"  {error}" for error in errors[:_MAX_DISPLAYED_ERRORS]]
    data: dict[str, Any] = {
        "items": valid_count,
        "commented_out": invalid_count,
        "faults": errors,
        "map": importer.mappings,
    }
    if not output.path:
        data["yaml"] = content
    data["not_carried_over"] = importer.warnings.group_locations()
    lines = output.write_content(content, format_count(valid_count, "item"), notes)
    return CommandOutput(lines, data, has_failed=invalid_count > 0)


def export_sets(
    set_paths: Sequence[Path], custom_checks: ArgumentValidators, output: OutputFile
) -> CommandOutput:
    """Convert the items in `set_paths` to promptfoo tests."""
    diagnostics = DiagnosticCollector()
    golden_sets = load_sets(set_paths, diagnostics, custom_checks)
    diagnostics.raise_on_errors()
    output.validate_path(YAML_SUFFIXES, [golden_set.path for golden_set in golden_sets])
    items = [item for golden_set in golden_sets for item in golden_set.items]
    warnings = ConversionWarnings()
    tests = []
    for item in items:
        add_warning = partial(warnings.add, path=item.path, line=item.line)
        if test := convert_to_promptfoo_test(item, add_warning):
            tests.append(test)
    notes = list(warnings.format_lines())
    if not tests:
        raise InputError("\n".join([*notes, "no item can be exported"]))
    content = format_comment("\n".join([_EXPORT_HEADER, *notes]))
    content += dump_yaml(tests, is_readable=False)
    data = {"items": len(items), "tests": tests, "not_carried_over": warnings.group_locations()}
    description = f"{len(tests)} of {format_count(len(items), 'item')}"
    return CommandOutput(output.write_content(content, description, notes), data)


def export_schema(
    custom_checks: Collection[str], output: OutputFile, *, is_settings_schema: bool
) -> CommandOutput:
    """Write the JSON Schema of a set with `custom_checks`, or that of the settings file."""
    output.validate_path([".json"])
    schema = build_settings_schema() if is_settings_schema else build_set_schema(custom_checks)
    content = json.dumps(schema, indent=1) + "\n"
    return CommandOutput(output.write_content(content, "the schema"), schema)


def get_custom_checks(project: ProjectContext, extra_names: Collection[str]) -> ArgumentValidators:
    """Return the registered custom checks, plus `extra_names`, which accept any arguments."""
    return dict.fromkeys(extra_names, lambda _: None) | get_argument_validators(project.registry)


def _format_item(item: object, errors: list[str]) -> str:
    """Return `item` as an element of `items:`, commented out below its `errors` if it has any."""
    text = dump_yaml([item])
    if errors:
        text = format_comment("\n".join([*errors, text]))
    return indent(text, "  ")
