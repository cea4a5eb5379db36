"""Property tests for parsing wrapped, corrupted and malformed judge responses."""

import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_golden.judges.verdict_parser import InvalidVerdictError, parse_verdict
from pytest_golden.llm.base import InvalidOutputError
from pytest_golden.llm.openai import parse_completion
from tests.support.corruption import CORRUPT_BYTES
from tests.support.hypothesis_settings import deterministic_settings

VERDICTS = st.fixed_dictionaries(
    {
        "reason": st.text(st.characters(codec="utf-8", exclude_characters="<\0"), max_size=30),
        "correctness": st.floats(0, 1),
        "passed": st.booleans(),
    }
)
# Each test replaces `@` with a serialized verdict.
RESPONSE_TEMPLATES = st.sampled_from(
    ["@", "```json\n@\n```", "My verdict {sic}: @ Done.", '<think>{"passed": true}</think>@']
)
JSON_BODIES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.text(max_size=5),
    lambda children: (
        st.lists(children, max_size=2)
        | st.dictionaries(st.sampled_from(["choices", "message", "content"]), children)
    ),
)


@deterministic_settings
@given(VERDICTS, RESPONSE_TEMPLATES)
def test_surrounding_text_does_not_change_parsed_verdict(fields, template):
    parsed_verdict = parse_verdict(template.replace("@", json.dumps(fields)), "an answer")
    assert parsed_verdict.model_dump() == fields


@deterministic_settings
@given(VERDICTS, RESPONSE_TEMPLATES, st.integers(0, 120), st.integers(0, 12), CORRUPT_BYTES)
def test_corrupted_failing_verdict_never_parses_as_pass(
    fields, template, start, length, corrupt_bytes
):
    original = template.replace("@", json.dumps(fields | {"passed": False}))
    corrupted = (
        original[:start] + corrupt_bytes.decode(errors="replace") + original[start + length :]
    )
    with suppress(InvalidVerdictError):
        assert not parse_verdict(corrupted, "an answer").passed


@deterministic_settings
@given(JSON_BODIES)
def test_completion_without_verdict_raises_error(body):
    with pytest.raises(InvalidOutputError):
        parse_verdict(parse_completion(json.dumps(body).encode(), 1024), "an answer")
