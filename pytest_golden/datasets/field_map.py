"""Mapping of the fields of imported records to item keys."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pytest_golden.core.errors import ErrorCode, InputError
from pytest_golden.core.text import format_suggestion
from pytest_golden.datasets.columns import Column, find_column, get_columns, get_short_column_names
from pytest_golden.datasets.conversion import ConversionWarnings, ImportRecord
from pytest_golden.models.items import METADATA_KEYS
from pytest_golden.parsing.nodes import ParseError, UnquotedScalar, ensure_list
from pytest_golden.parsing.table_reader import normalize_column_name

_ANY_SUFFIX = ".any"
_QUESTION_FIELD_NAMES = ("question", "query", "input", "prompt", "message", "body", "text")
# DeepEval's field names, and other unambiguous ones.
_COLUMN_ALIASES = {
    "expected_output": "reference",
    "expected_answer": "reference",
    "ground_truth": "reference",
    "truth": "reference",
    "expected_tools": "called",
}


@dataclass(frozen=True)
class FieldMapping:
    field_name: str
    column: Column
    # True if the field lists alternatives, of which the answer must match one.
    is_any: bool = False

    def __str__(self) -> str:
        keys = [key for key in self.column.keys if key != "expected"]
        suffix = _ANY_SUFFIX if self.is_any else ""
        return f"{'.'.join(keys)}{suffix}={self.field_name}"


class FieldMap:
    """The explicit mappings from `--map`, followed by those inferred from the field names."""

    def __init__(
        self,
        records: list[ImportRecord],
        explicit_mappings: Iterable[tuple[str, str]],
        custom_checks: Collection[str],
    ) -> None:
        self._field_names = list(
            dict.fromkeys(name for record in records for name in record.fields)
        )
        self._variable_names = {name for record in records for name in record.variable_names}
        self._custom_checks = custom_checks
        self.mappings = [self._parse_mapping(key, source) for key, source in explicit_mappings]
        self._infer_question_mapping()
        for name in self._field_names:
            if not self._is_field_mapped(name) and (column := self._infer_column(name)):
                self._add_inferred_mapping(name, column)

    def apply_mappings(
        self, record: ImportRecord, separator: str | None, warnings: ConversionWarnings
    ) -> None:
        """Copy the mapped fields of `record` to its item, and add the others to `warnings`."""
        unused_fields = dict(record.fields)
        for mapping in self.mappings:
            if mapping.field_name not in record.fields:
                continue
            with suppress(ParseError):  # the field is then reported as unused
                value = _convert_value(record.fields[mapping.field_name], mapping, separator)
                if mapping.field_name == "expected_tools":
                    value = _extract_tool_names(ensure_list(value), record, warnings)
                mapping.column.set_value(record.item, value, record.line)
                unused_fields.pop(mapping.field_name, None)
        for name, value in unused_fields.items():
            if value != []:
                warnings.add(f"the field {name}", record.path, record.line)

    def _parse_mapping(self, key: str, source: str) -> FieldMapping:
        is_any = key.endswith(_ANY_SUFFIX) and not key.startswith("vars.")
        column_name = key.removesuffix(_ANY_SUFFIX) if is_any else key
        column = resolve_column(column_name, "--map", self._custom_checks)
        if is_any and "any" not in column.variant_keys and column.keys[-1] != "reference":
            message = f"--map: {_ANY_SUFFIX} requires a list of phrases or reference, got {key}"
            raise InputError(message, ErrorCode.INVALID_VALUE)
        if field_name := self._find_field_name(source):
            return FieldMapping(field_name, column, is_any)
        suggestion = format_suggestion(source, self._field_names)
        message = f"--map: the file has no column {source!r}; {suggestion}"
        raise InputError(message, ErrorCode.NOT_FOUND)

    def _find_field_name(self, source: str) -> str | None:
        if source in self._field_names:
            return source
        return _index_by_normalized_name(self._field_names).get(normalize_column_name(source))

    def _is_field_mapped(self, name: str) -> bool:
        return any(mapping.field_name == name for mapping in self.mappings)

    def _is_column_mapped(self, column: Column) -> bool:
        return any(mapping.column == column for mapping in self.mappings)

    def _add_inferred_mapping(self, name: str, column: Column) -> None:
        """Map the field `name` to `column`, unless `column` takes one value and is mapped."""
        if column.is_list or not self._is_column_mapped(column):
            self.mappings.append(FieldMapping(name, column))

    def _infer_question_mapping(self) -> None:
        question_column = get_columns()["question"]
        unmapped_names = _index_by_normalized_name(
            name for name in self._field_names if not self._is_field_mapped(name)
        )
        question_names = [
            unmapped_names[name] for name in _QUESTION_FIELD_NAMES if name in unmapped_names
        ]
        variable_names = [name for name in unmapped_names.values() if name in self._variable_names]
        if question_names:
            self._add_inferred_mapping(question_names[0], question_column)
        elif len(variable_names) == 1:
            self._add_inferred_mapping(variable_names[0], question_column)
        if not self._is_column_mapped(question_column) and "turns" not in unmapped_names:
            choices = ", ".join(self._field_names)
            message = f"cannot infer the question column; pass --map question=ONE of: {choices}"
            raise InputError(message, ErrorCode.MISSING_VALUE)

    def _infer_column(self, name: str) -> Column | None:
        if name in self._variable_names:
            return Column(("vars", name))
        column = find_column(name.removeprefix("metadata."), self._custom_checks)
        if name.startswith("metadata."):  # metadata never becomes an input or a check
            return column if column and column.keys[0] in METADATA_KEYS else None
        aliased_name = _COLUMN_ALIASES.get(normalize_column_name(name), "")
        return column or get_columns().get(aliased_name)


def resolve_column(key: str, option_name: str, custom_checks: Collection[str]) -> Column:
    """Return the column for `key`, or raise an `InputError` that names `option_name`."""
    if column := find_column(key, custom_checks):
        return column
    suggestion = format_suggestion(key, [*get_short_column_names(), "vars.NAME"])
    raise InputError(f"{option_name}: unknown key {key!r}; {suggestion}", ErrorCode.UNKNOWN_KEY)


def _index_by_normalized_name(names: Iterable[str]) -> dict[str, str]:
    return {normalize_column_name(name): name for name in names}


def _convert_value(value: Any, mapping: FieldMapping, separator: str | None) -> Any:
    column = mapping.column
    if column.keys[0] == "vars" and not isinstance(value, UnquotedScalar):
        return value
    if isinstance(value, str) and (column.is_list or mapping.is_any):
        # `rubric` parses a plain list of strings.
        list_column = column if column.is_list else get_columns()["rubric"]
        value = list_column.parse_cell(value.replace(separator, "\n") if separator else value)
    elif isinstance(value, str):
        value = column.parse_cell(value)
    if mapping.is_any and isinstance(value, list) and len(value) > 1:
        if column.is_list:
            return [{"any": value}]
        return "Any one of: " + "; ".join(map(str, value))
    if isinstance(value, list) and column.keys[-1] == "reference":
        return "\n".join(map(str, value))
    return value


def _extract_tool_names(
    tool_calls: list[Any], record: ImportRecord, warnings: ConversionWarnings
) -> list[Any]:
    has_other_fields = any(
        call[key] for call in tool_calls if isinstance(call, dict) for key in call.keys() - {"name"}
    )
    if has_other_fields:
        warnings.add("all but the names of expected_tools", record.path, record.line)
    return [call.get("name") if isinstance(call, dict) else call for call in tool_calls]
