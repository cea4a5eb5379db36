"""The baseline file's keys and layout, which are independent of attribute names."""

import json
from pathlib import Path

import pytest

from pytest_golden.core.errors import ErrorCode, InputError
from pytest_golden.storage.baseline_file import BaselineFile

RELEASED_DIRECTORY = Path(__file__).parents[2] / "integration/compatibility/c2ccc5c/baselines"


@pytest.mark.parametrize("name", ["drift", "first", "fixture", "main", "small"])
def test_released_file_is_rewritten_byte_for_byte(tmp_path, name):
    released_path = RELEASED_DIRECTORY / f"{name}.baseline.json"
    output_path = tmp_path / "baseline.json"
    baseline_file = BaselineFile.read(released_path)
    baseline_file.copy_with_records(baseline_file.get_records(baseline_file.items)).write(
        output_path
    )
    assert output_path.read_bytes() == released_path.read_bytes()


@pytest.mark.parametrize(
    ("overrides", "expected_code"),
    [
        ({"regressed_sets": []}, ErrorCode.INVALID_VALUE),
        (
            {"items": {"shop/q0": [{"fingerprint": "a", "runs": "P", "is_verified": True}]}},
            ErrorCode.INVALID_VALUE,
        ),
        ({"format": 2}, ErrorCode.UNSUPPORTED_FORMAT),
    ],
    ids=["attribute-name", "nested-attribute-name", "newer-format"],
)
def test_unknown_key_or_format_is_rejected(tmp_path, overrides, expected_code):
    path = tmp_path / "baseline.json"
    path.write_text(json.dumps({"target": "default", "evidence": "live"} | overrides))
    with pytest.raises(InputError) as exc_info:
        BaselineFile.read(path)
    assert exc_info.value.code is expected_code
