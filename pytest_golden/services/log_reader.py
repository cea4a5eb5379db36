"""Streaming extraction of questions from JSON Lines logs."""

import io
import json
from collections.abc import Iterator
from pathlib import Path

from pytest_golden.core.errors import ErrorCode, InputError
from pytest_golden.core.queries import build_jq_predicate, compile_jq
from pytest_golden.core.text import sanitize_unicode
from pytest_golden.parsing.diagnostics import format_location


class LogReader:
    """A reader of the questions at `question_query` in the records that match `record_filter`.

    Both are jq expressions. The counters accumulate over all files that are read.
    """

    def __init__(self, record_filter: str, question_query: str) -> None:
        # `request.message` means `.request.message`.
        if not question_query.lstrip().startswith((".", "(")):
            question_query = f".{question_query}"
        for option_name, expression in (("--where", record_filter), ("--question", question_query)):
            try:
                compile_jq(expression)
            except ValueError as error:
                raise InputError(f"{option_name} {error}", ErrorCode.SYNTAX_ERROR) from None
        predicate = build_jq_predicate(record_filter)
        selection = f"if {predicate} then [try ({question_query}\n)] else null end"
        self._program = compile_jq(f'if type == "object" then {selection} else error end')
        self.record_count = 0
        self.matched_record_count = 0
        self.missing_question_count = 0
        # Invalid lines are only counted: a log often has a stack trace or a truncated last line.
        self.invalid_line_count = 0
        self.first_invalid_location: str | None = None

    def read_questions(self, path: Path) -> Iterator[str]:
        """Yield the questions in the log file `path`, whose Unicode encoding is detected."""
        with path.open("rb") as file:
            encoding = json.detect_encoding(file.peek(4)[:4])
            with io.TextIOWrapper(file, encoding, "replace") as lines:
                for line_number, line in enumerate(lines, 1):
                    yield from self._parse_line(line, path, line_number)

    def _parse_line(self, line: str, path: Path, line_number: int) -> Iterator[str]:
        try:
            results = self._program.input_text(line).all()
        except ValueError:
            self.invalid_line_count += 1
            if self.first_invalid_location is None:
                self.first_invalid_location = format_location(path.absolute(), line_number)
            return
        self.record_count += len(results)
        for values in results:
            if values is not None:  # None if the record does not match the filter
                yield from self._extract_questions(values)

    def _extract_questions(self, values: list[object]) -> list[str]:
        """Return the non-blank strings in `values`, the query results of one matched record."""
        questions = [
            sanitize_unicode(value).strip()
            for value in values
            if isinstance(value, str) and value.strip()
        ]
        self.matched_record_count += 1
        if not questions:
            self.missing_question_count += 1
        return questions
