"""Property tests for loading corrupted set files."""

import json

import pytest
import yaml
from hypothesis import given, seed
from hypothesis import strategies as st

from pytest_golden.core.errors import ErrorCode, InputError
from tests.support.corruption import CORRUPT_BYTES
from tests.support.hypothesis_settings import deterministic_settings
from tests.support.project import make_item_spec
from tests.support.set_files import format_csv, load_set_items, write_file
from tests.unit.assertions import expect_diagnostic

VALID_ITEMS = [make_item_spec(0, k=2, tags=["smoke"]), make_item_spec(1, vars={"role": "clerk"})]
VALID_SET_FILES = {
    "set.yaml": yaml.safe_dump({"items": VALID_ITEMS}),
    "set.json": json.dumps(VALID_ITEMS, indent=1),
    "set.jsonl": "\n".join(map(json.dumps, VALID_ITEMS)),
    "set.csv": format_csv(
        [["id", "question", "k", "must_include"], ["q0", "Why, then?", 2, "a\nb"]]
    ),
}


@pytest.fixture
def temporary_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("file_name", VALID_SET_FILES)
@pytest.mark.usefixtures("temporary_working_directory")
@seed(0)  # Without it, the examples depend on the source text of the function.
@deterministic_settings
@given(start=st.integers(0, 250), length=st.integers(0, 12), corrupt_bytes=CORRUPT_BYTES)
def test_corrupted_set_loads_with_checks_or_raises_error_naming_file(
    file_name, start, length, corrupt_bytes
):
    original = VALID_SET_FILES[file_name].encode()
    start %= len(original)
    try:
        loaded_items = load_set_items(
            write_file(file_name, original[:start] + corrupt_bytes + original[start + length :])
        )
    except InputError as error:
        loaded_items, error_message = None, str(error)
    assert (
        file_name in error_message
        if loaded_items is None
        else {bool(loaded_item.expected.check_keys) for loaded_item in loaded_items} == {True}
    )


@pytest.mark.usefixtures("temporary_working_directory")
def test_adjacent_json_literals_raise_error_naming_file():
    with expect_diagnostic("set.jsonl:1", ErrorCode.INVALID_VALUE):
        load_set_items(write_file("set.jsonl", "nullnull" + VALID_SET_FILES["set.jsonl"]))
