"""The reader of labels files, which pairs each answer with the item to grade it against."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pytest_golden.core.errors import ErrorCode, InputError
from pytest_golden.core.text import (
    format_suggestion,
    format_truncated_list,
    normalize_text,
    truncate_line,
)
from pytest_golden.models.expectations import Expected
from pytest_golden.models.items import Item
from pytest_golden.parsing.diagnostics import DiagnosticCollector, format_location
from pytest_golden.parsing.files import read_records
from pytest_golden.parsing.nodes import LocatedDict, ensure_list
from pytest_golden.parsing.table_reader import normalize_column_name
from pytest_golden.services.calibration.models import LabelledAnswer

_FIELD_NAMES = ["question", "answer", "reference", "id", "label"]
_CORRECT_LABELS = ("yes", "y", "true", "1", "1.0", "pass", "passed", "right", "correct")
_INCORRECT_LABELS = ("no", "n", "false", "0", "0.0", "fail", "failed", "wrong", "incorrect")
_MAX_ROW_ERRORS = 20
_MAX_LABEL_CHARACTERS = 40
_MAX_ID_CHARACTERS = 60


class _RowError(InputError):
    """An error in one row. The reader adds the location."""

    code = ErrorCode.INVALID_VALUE


@dataclass(frozen=True)
class _Row:
    line: int
    values_by_field: dict[str, object]

    def get_text(self, field_name: str) -> str:
        value = self.values_by_field.get(field_name) or ""
        if not isinstance(value, str):
            raise _RowError(f"{field_name} must be a string")
        return str(value)

    def get_references(self) -> tuple[str, ...]:
        entries = [entry or "" for entry in ensure_list(self.values_by_field.get("reference"))]
        if not all(isinstance(entry, str) for entry in entries):
            raise _RowError("reference must be a string or a list of strings")
        return tuple(filter(normalize_text, map(str, entries)))


class LabelsReader:
    """A reader of the labels file `path`.

    `column_mappings` has entries such as `label=verdict`. If `items` is not empty, each row selects
    one by id. Otherwise the references come from `references_path`, or from the row itself.
    """

    def __init__(
        self,
        path: Path,
        column_mappings: Sequence[str],
        references_path: Path | None,
        items: Sequence[Item],
    ) -> None:
        self._path = path
        self._references_path = references_path
        self._diagnostics = DiagnosticCollector()
        self._row_error_count = 0
        self._columns_by_field = {field_name: field_name for field_name in _FIELD_NAMES}
        self._columns_by_field.update(map(_parse_column_mapping, column_mappings))
        self._items_by_name = {name: item for item in items for name in (item.label, item.key)}
        self._references_by_question: dict[str, tuple[str, ...]] = {}
        self.unlabelled_lines: list[int] = []

    def read_answers(self) -> list[LabelledAnswer]:
        """Return the labelled rows, and record the others in `unlabelled_lines`."""
        rows = self._read_rows(self._path, self._get_required_fields())
        if self._references_path:
            self._read_references(self._references_path)
        self._diagnostics.raise_on_errors()
        answers = self._parse_answers(rows)
        self._diagnostics.raise_on_errors()
        if len({answer.is_correct for answer in answers}) < 2:
            raise InputError(
                f"{format_location(self._path)}: the file needs answers labelled right and answers "
                "labelled wrong to measure agreement",
                ErrorCode.MISSING_VALUE,
            )
        return answers

    def _get_required_fields(self) -> list[str]:
        if self._items_by_name:
            return ["id", "answer", "label"]
        if self._references_path:
            return ["question", "answer", "label"]
        return ["question", "reference", "answer", "label"]

    def _read_rows(self, path: Path, required_fields: list[str]) -> list[_Row]:
        records = read_records(path, self._diagnostics)
        if records:
            self._report_missing_columns(path, records, required_fields)
        return [self._create_row(record) for record in records if record]

    def _report_missing_columns(
        self, path: Path, records: Sequence[LocatedDict], required_fields: list[str]
    ) -> None:
        columns = list(
            dict.fromkeys(normalize_column_name(key) for record in records for key in record)
        )
        for field_name in required_fields:
            column = self._columns_by_field[field_name]
            if column in columns:
                continue
            remedy = (
                f"select one of {format_truncated_list(columns)} with --map {field_name}=COLUMN"
            )
            if field_name == "reference" and path == self._path:
                remedy += ", or pass --references FILE or --set PATH"
            message = f"no row has a value in the column {column!r}; {remedy}"
            self._diagnostics.add(path, 0, message, ErrorCode.MISSING_VALUE)

    def _create_row(self, record: LocatedDict) -> _Row:
        cells = {normalize_column_name(key): value for key, value in record.items()}
        values_by_field = {
            field_name: cells.get(column) for field_name, column in self._columns_by_field.items()
        }
        return _Row(record.first_line, values_by_field)

    def _read_references(self, path: Path) -> None:
        for row in self._read_rows(path, ["question", "reference"]):
            try:
                question = normalize_text(row.get_text("question"))
                references = self._references_by_question.get(question, ()) + row.get_references()
                self._references_by_question[question] = tuple(dict.fromkeys(references))
            except _RowError as error:
                self._report_row_error(path, row, error)

    def _report_row_error(self, path: Path, row: _Row, error: _RowError) -> None:
        """Add `error`, up to `_MAX_ROW_ERRORS` in all, since one invalid column fails every row."""
        self._row_error_count += 1
        if self._row_error_count <= _MAX_ROW_ERRORS:
            self._diagnostics.add(path, row.line, str(error), error.code)
        else:
            message = f"only the first {_MAX_ROW_ERRORS} errors are listed"
            self._diagnostics.add(path, 0, message, ErrorCode.LIMIT_EXCEEDED)

    def _parse_answers(self, rows: list[_Row]) -> list[LabelledAnswer]:
        answers = []
        for row in rows:
            try:
                if label := normalize_text(row.get_text("label")):
                    answers.append(self._parse_answer(row, label))
                else:
                    self.unlabelled_lines.append(row.line)
            except _RowError as error:
                self._report_row_error(self._path, row, error)
        return answers

    def _parse_answer(self, row: _Row, label: str) -> LabelledAnswer:
        is_correct = label in _CORRECT_LABELS
        if not is_correct and label not in _INCORRECT_LABELS:
            raise _RowError(
                f"the label is {truncate_line(label, _MAX_LABEL_CHARACTERS)!r}; write yes or no"
            )
        if self._items_by_name:
            return LabelledAnswer(row.line, self._get_item(row), row.get_text("answer"), is_correct)
        references = self._resolve_references(row)
        item = self._create_item(row, references)
        return LabelledAnswer(row.line, item, row.get_text("answer"), is_correct, references)

    def _resolve_references(self, row: _Row) -> tuple[str, ...]:
        """Return at least one reference for `row`, from the references file if there is one."""
        question = normalize_text(row.get_text("question"))
        if not question:
            raise _RowError("the question is missing", ErrorCode.MISSING_VALUE)
        if self._references_path:
            if references := self._references_by_question.get(question):
                return references
            message = f"{format_location(self._references_path)} has no reference for this question"
            raise _RowError(message, ErrorCode.NOT_FOUND)
        if references := row.get_references():
            return references
        raise _RowError("the reference is missing", ErrorCode.MISSING_VALUE)

    def _create_item(self, row: _Row, references: tuple[str, ...]) -> Item:
        reference = references[0]
        if len(references) > 1:
            reference = f"Any one of these: {json.dumps(references, ensure_ascii=False)}"
        return Item(
            id=f"line-{row.line}",
            question=row.get_text("question"),
            expected=Expected(reference=reference),
            set_name="labels",
            path=self._path,
            line=row.line,
        )

    def _get_item(self, row: _Row) -> Item:
        """Return the item whose label or key is the `id` of `row`."""
        item_name = row.get_text("id").strip()
        item = self._items_by_name.get(item_name)
        if not item:
            displayed_name = truncate_line(item_name, _MAX_ID_CHARACTERS)
            message = f"no item of the sets has the id {displayed_name!r}"
            matching_keys = [name for name in self._items_by_name if name.endswith(f"/{item_name}")]
            if matching_keys:
                message += f"; write {' or '.join(matching_keys)}"
            raise _RowError(message, ErrorCode.NOT_FOUND)
        if item.turns or item.expected.grounded:
            missing_input = "the earlier turns" if item.turns else "the retrieved passages"
            raise _RowError(f"{item_name} cannot be graded without {missing_input}; remove the row")
        return item


def _parse_column_mapping(mapping: str) -> tuple[str, str]:
    """Parse `mapping`, a `--map NAME=COLUMN` value, into a field name and a column name."""
    raw_field_name, _, column = mapping.partition("=")
    field_name = normalize_column_name(raw_field_name)
    if field_name not in _FIELD_NAMES:
        suggestion = format_suggestion(field_name, _FIELD_NAMES)
        message = f"--map has the unknown name {field_name!r}; {suggestion}"
        raise InputError(message, ErrorCode.UNKNOWN_KEY)
    if not column.strip():
        message = f"--map {field_name} names no column; write --map {field_name}=COLUMN"
        raise InputError(message, ErrorCode.MISSING_VALUE)
    return field_name, normalize_column_name(column)
