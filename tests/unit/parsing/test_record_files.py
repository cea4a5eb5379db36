"""Reading JSON and table files into records with line numbers."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_golden.parsing.diagnostics import DiagnosticCollector
from pytest_golden.parsing.files import read_records
from pytest_golden.parsing.nodes import resolve_scalars
from tests.support.set_files import write_file

# pytester changes to a temporary working directory, where `write_file` writes.
pytestmark = pytest.mark.usefixtures("pytester")


def test_json_values_round_trip_with_line_numbers():
    scalars = st.text() | st.booleans() | st.integers() | st.floats(-1e300, 1e300)
    json_values = st.recursive(
        scalars,
        lambda children: st.lists(children) | st.dictionaries(st.text(), children),
        max_leaves=8,
    )

    @settings(max_examples=60, derandomize=True, deadline=None, database=None)
    @given(json_values, st.booleans())
    def check_round_trip(value, ensure_ascii):
        text = json.dumps([{"a": value, "z": 1}], indent=1, ensure_ascii=ensure_ascii)
        (record,) = read_records(write_file("a.json", text), DiagnosticCollector())
        assert (resolve_scalars(record["a"]), record.lines["z"]) == (value, text.count("\n") - 1)

    check_round_trip()


def test_table_record_normalizes_column_names_and_omits_empty_cells():
    path = write_file("a.tsv", 'Id\t Model Answer\tLabel\n\n1\t"Yesterday" is a song\t\n')
    (record,) = read_records(path, DiagnosticCollector())
    assert (record, record.lines["id"]) == ({"id": "1", "model_answer": '"Yesterday" is a song'}, 3)
