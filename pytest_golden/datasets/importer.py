"""Conversion of another tool's file, or of any list of records, to the content of a set."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import regex

from pytest_golden.core.errors import ErrorCode, InputError
from pytest_golden.core.hashing import compute_digest
from pytest_golden.core.text import map_text
from pytest_golden.datasets.columns import get_columns
from pytest_golden.datasets.conversion import ConversionWarnings, ImportRecord
from pytest_golden.datasets.dialects import convert_to_native_format, find_dialect, is_promptfoo
from pytest_golden.datasets.field_map import FieldMap, resolve_column
from pytest_golden.datasets.formats.promptfoo_import import PromptfooImporter
from pytest_golden.datasets.loader import ArgumentValidators, load_set_content
from pytest_golden.models.items import ItemSpec
from pytest_golden.parsing.diagnostics import DiagnosticCollector
from pytest_golden.parsing.files import YAML_SUFFIXES, find_records, read_content, validate_records
from pytest_golden.parsing.nodes import (
    JsonLiteral,
    LocatedDict,
    ParseError,
    UnquotedScalar,
    attach_line,
    create_located_dict,
    create_located_list,
)
from pytest_golden.parsing.table_reader import Table, normalize_column_name
from pytest_golden.parsing.yaml_writer import format_plain_scalar

_WORD = regex.compile(r"[\p{L}\p{M}\p{N}]+")
_INVALID_ID_CHARS = regex.compile(r"[^\p{L}\p{M}\p{N}_.-]+")
_MAX_ID_CHARS = 180
_MAX_SLUG_WORDS = 6
_MAX_SLUG_CHARS = 40
# Column names of DeepEval and promptfoo, which help to detect the header row.
_FOREIGN_COLUMN_NAMES = ("input", "expected_output", "__expected")


@dataclass(frozen=True)
class ImportOptions:
    # (item key, source column) pairs from `--map`.
    column_mappings: Sequence[tuple[str, str]] = ()
    # (item key, value for all items) pairs from `--set`.
    constant_values: Sequence[tuple[str, str]] = ()
    separator: str | None = None
    custom_checks: ArgumentValidators = field(default_factory=dict)


class SetImporter:
    """The items of one imported file. The constructor reads it, and may raise `InputError`."""

    def __init__(self, path: Path, options: ImportOptions) -> None:
        self._path = path
        self._options = options
        self._source_columns = [source for _, source in options.column_mappings]
        self._diagnostics = DiagnosticCollector()
        self.warnings = ConversionWarnings()
        # The set's top-level keys other than `items`.
        self.header = create_located_dict({}, {})
        # The applied field mappings, each in the `KEY=COLUMN` syntax of `--map`.
        self.mappings: list[str] = []
        self._records = self._read_records()
        self._assign_ids()
        self._deduplicate_ids()
        self._apply_constant_values()

    def iter_items(self) -> Iterator[tuple[dict[str, Any], list[str]]]:
        """Yield each item with the error messages that loading it would produce."""
        has_errors = bool(self._find_load_errors(self._records))
        for record in self._records:
            ordered_keys = [key for key in ItemSpec.model_fields if key in record.item]
            item = dict.fromkeys(ordered_keys) | record.item
            map_text(item, partial(self._warn_if_long_number, record), include_keys=False)
            yield item, self._find_load_errors([record]) if has_errors else []

    def _warn_if_long_number(self, record: ImportRecord, text: str) -> None:
        if isinstance(text, JsonLiteral) and not format_plain_scalar(text):
            description = "a number of over 18 digits (it is now text)"
            self.warnings.add(description, record.path, record.line)

    def _find_load_errors(self, records: list[ImportRecord]) -> list[str]:
        diagnostics = DiagnosticCollector()
        items = create_located_list((record.line, record.item) for record in records)
        content = create_located_dict(self.header | {"items": items}, self.header.lines)
        load_set_content(content, records[0].path, diagnostics, self._options.custom_checks)
        return diagnostics.format_lines()

    def _read_records(self) -> list[ImportRecord]:
        content = self._read_source_file()
        if not self._options.column_mappings and _is_set_content(content):
            records = self._convert_set(content)
            self._raise_on_errors(records)
            return records
        if is_promptfoo(content):
            importer = PromptfooImporter(self._diagnostics, self.warnings)
            records = list(importer.iter_records(content, self._path))
        else:
            records = [
                ImportRecord(self._path, entry.first_line, self._flatten_fields(entry))
                for entry in self._extract_entries(content)
            ]
        self._raise_on_errors(records)
        field_map = FieldMap(records, self._options.column_mappings, self._options.custom_checks)
        self.mappings = [str(mapping) for mapping in field_map.mappings]
        for record in records:
            field_map.apply_mappings(record, self._options.separator, self.warnings)
        return records

    def _read_source_file(self) -> Any:
        mapped_names = map(normalize_column_name, self._source_columns)
        column_names = [*get_columns(), *mapped_names, *_FOREIGN_COLUMN_NAMES]
        content = read_content(self._path, self._diagnostics, column_names)
        self._diagnostics.raise_on_errors()
        if isinstance(content, Table):
            for sheet_title in content.unread_sheets:
                self.warnings.add(f"the sheet {sheet_title}", self._path, 0)
        return content

    def _raise_on_errors(self, records: list[ImportRecord]) -> None:
        """Raise `DiagnosticError` if reading reported an error or `records` is empty."""
        self._diagnostics.raise_on_errors()
        if not records:
            message = "the file contains no records"
            self._diagnostics.add(self._path, 0, message, ErrorCode.MISSING_VALUE)
            self._diagnostics.raise_on_errors()

    def _convert_set(self, content: Any) -> list[ImportRecord]:
        """Set `header` from the set `content`, and return a record for each of its items."""
        document = convert_to_native_format(content, self._path, self._diagnostics)
        if document is None:
            document = create_located_dict({}, {})
        header_values = {key: value for key, value in document.items() if key != "items"}
        self.header = create_located_dict(header_values, document.lines)
        return [
            ImportRecord(self._path, item.first_line, {}, attach_line(item, item.first_line))
            for item in validate_records(document.get("items"), self._path, self._diagnostics)
        ]

    def _extract_entries(self, content: Any) -> list[LocatedDict]:
        """Return the entries of the list `content`, or of the only list of records in a mapping."""
        if isinstance(content, LocatedDict):
            list_keys = [key for key in content if find_records(content, key)]
            if len(list_keys) == 1:
                for key in content.keys() - list_keys:
                    self.warnings.add(f"the key {key}", self._path, content.lines[key])
                content = content[list_keys[0]]
        return validate_records(content, self._path, self._diagnostics)

    def _flatten_fields(self, entry: dict[str, Any], prefix: str = "") -> dict[str, Any]:
        """Return the non-empty values of `entry`, with dotted names for nested keys."""
        fields: dict[str, Any] = {}
        for key, value in entry.items():
            name = prefix + key
            if isinstance(value, dict) and self._should_flatten(name):
                fields |= self._flatten_fields(value, f"{name}.")
            elif value not in (None, "") and not self._is_yaml_null(value):
                fields[name] = value
        return fields

    def _should_flatten(self, name: str) -> bool:
        if any(source.startswith(f"{name}.") for source in self._source_columns):
            return True
        is_item_column = name in get_columns() and name != "expected"
        return not (is_item_column or name in self._source_columns)

    def _is_yaml_null(self, value: object) -> bool:
        is_yaml = self._path.suffix.lower() in YAML_SUFFIXES
        return is_yaml and isinstance(value, UnquotedScalar) and value in ("null", "~")

    def _assign_ids(self) -> None:
        """Generate the missing ids, and sanitize the invalid ones."""
        for record in self._records:
            raw_id = record.item.get("id")
            if not isinstance(raw_id, str):
                record.item.set_entry("id", _generate_id(record.item), record.line)
                continue
            sanitized_id = _INVALID_ID_CHARS.sub("-", raw_id)[:_MAX_ID_CHARS]
            if sanitized_id != raw_id:
                self.warnings.add("characters that an id cannot hold", record.path, record.line)
                record.item.set_entry("id", sanitized_id, record.line)

    def _deduplicate_ids(self) -> None:
        """Append a content hash to each duplicate id, so that ids do not depend on record order."""
        id_counts = Counter(record.item["id"] for record in self._records)
        suffixed_id_counts: Counter[str] = Counter()
        for record in self._records:
            if id_counts[record.item["id"]] == 1:
                continue
            item_id = f"{record.item['id']}-{compute_digest(record.item)[:4]}"
            suffixed_id_counts[item_id] += 1
            if suffixed_id_counts[item_id] > 1:
                item_id = f"{item_id}-{suffixed_id_counts[item_id]}"
            record.item.set_entry("id", item_id, record.line)
            description = "an id that several items would share (each got a suffix)"
            self.warnings.add(description, record.path, record.line)

    def _apply_constant_values(self) -> None:
        for key, text in self._options.constant_values:
            column = resolve_column(key, "--set", self._options.custom_checks)
            try:
                value = column.parse_cell(UnquotedScalar(text))
                for record in self._records:
                    column.set_value(record.item, value, record.line)
            except ParseError as error:
                raise InputError(f"--set {key} {error}", error.code) from None


def _is_set_content(content: Any) -> bool:
    has_native_items = any(
        isinstance(entry.get("expected") or entry.get("turns"), dict | list)
        for entry in find_records(content, "items")
    )
    has_defaults = isinstance(content, dict) and {"defaults", "items"} <= content.keys()
    return has_native_items or has_defaults or find_dialect(content) is not None


def _generate_id(item: LocatedDict) -> str:
    """Return a readable slug of the question of `item`, plus a hash of its questions and `vars`."""
    question = item.get("question") or " ".join(
        str(turn.get("question")) for turn in find_records(item, "turns")
    )
    text = " ".join(unicodedata.normalize("NFC", str(question)).split())
    words = _WORD.findall(text.lower().replace("'", ""))
    slug = "-".join(words[:_MAX_SLUG_WORDS])[:_MAX_SLUG_CHARS].strip("-")
    return f"{slug or 'item'}-{compute_digest([text, item.get('vars')])[:6]}"
