"""`goldeneval schema`: the JSON Schemas for sets and settings."""

import json

import pytest
import yaml
from jsonschema import Draft202012Validator

from tests.support.paths import REPOSITORY_ROOT
from tests.support.project import run_cli

pytestmark = pytest.mark.usefixtures("pytester")
VALID_ITEM = {"id": 7, "question": "q", "verified": "yes", "tags": "smoke"}


def create_schema_validator(*options):
    schema = json.loads(run_cli("schema", *options).output)
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


def test_set_schema_accepts_valid_items():
    validator = create_schema_validator("--custom-check=max_words")
    for path in (REPOSITORY_ROOT / "golden").glob("*.yaml"):
        validator.validate(yaml.safe_load(path.read_bytes()))
    validator.validate(
        [VALID_ITEM | {"expected": {"must_include": [7, {"any": "a"}], "max_words": 1}}]
    )


def test_set_schema_rejects_invalid_items():
    validator = create_schema_validator("--custom-check=max_words")
    invalid_overrides = [
        {"expected": {"must_inlcude": "a"}},
        {"k": 11},
        {"surface": "x"},
        {"turns": {"question": "q"}},
    ]
    assert [
        override for override in invalid_overrides if validator.is_valid([VALID_ITEM | override])
    ] == []
    assert not validator.is_valid({"defaults": {"id": "a"}, "items": [VALID_ITEM]})


def test_settings_schema_accepts_valid_settings():
    validator = create_schema_validator("--settings")
    target = {"url": "${URL}", "concurrency": "${N}", "stream": {"text": {"path": "text"}}}
    validator.validate(
        {"targets": {"default": target}, "judge": "none", "gate": {"require_baseline": True}}
    )


def test_settings_schema_rejects_unknown_gate_mode():
    validator = create_schema_validator("--settings")
    assert not validator.is_valid({"gate": {"mode": "blok"}})
