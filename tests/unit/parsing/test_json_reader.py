"""Line numbers of top-level JSON scalars that no whitespace separates."""

import pytest

from pytest_golden.core.errors import ErrorCode
from pytest_golden.datasets.loader import load_sets
from pytest_golden.parsing.diagnostics import DiagnosticCollector
from pytest_golden.parsing.json_reader import read_located_json

ITEM_LINE = '{"id": "a", "question": "q", "expected": {"must_include": "x"}}'


@pytest.mark.parametrize(
    ("first_line", "expected_values"),
    [
        ("nullnull", [None, None]),
        ("truefalse", ["true", "false"]),
        ("1-2", ["1", "-2"]),
        ("007", ["0", "0", "7"]),
        ("-1.5e+3true", ["-1.5e+3", "true"]),
        ("NaN-InfinityInfinity", [None, None, None]),
    ],
)
def test_adjacent_scalars_are_read_as_separate_values(tmp_path, first_line, expected_values):
    path = tmp_path / "values.jsonl"
    path.write_text(f'{first_line}\n{{"a": 1,\n"b": 2}}')
    *scalars, mapping = read_located_json(path, DiagnosticCollector())
    assert scalars == expected_values
    assert mapping.lines == {"a": 2, "b": 3}


def test_set_starting_with_adjacent_scalars_reports_diagnostic(tmp_path):
    path = tmp_path / "set.jsonl"
    path.write_text(f"nullnull{ITEM_LINE}")
    diagnostics = DiagnosticCollector()
    load_sets([path], diagnostics)
    (diagnostic,) = diagnostics.get_sorted_diagnostics()
    assert (diagnostic.source, diagnostic.line) == (path, 1)
    assert diagnostic.code is ErrorCode.INVALID_VALUE
