"""Assertions on the codes of errors, and on the identifiers and values in their messages."""

import re
from contextlib import contextmanager

import pytest

from pytest_golden.parsing.diagnostics import DiagnosticError

# Matches anywhere except between two word characters.
_TERM_BOUNDARY = r"(?!(?<=\w)\w)"


def find_missing_terms(text, terms):
    """Return the `terms` that are not in `text`. Part of a word, like `k` in `key`, is no match."""
    return [
        term
        for term in terms
        if not re.search(_TERM_BOUNDARY + re.escape(term) + _TERM_BOUNDARY, text)
    ]


def assert_terms(text, *terms):
    missing_terms = find_missing_terms(text, terms)
    assert not missing_terms, f"{missing_terms} not in {text!r}"


@contextmanager
def expect_error(error_type, code, *terms):
    """Assert that the block raises `error_type` with `code`, and `terms` in its message."""
    with pytest.raises(error_type) as exc_info:
        yield exc_info
    error = exc_info.value
    assert error.code is code, f"expected {code!r}, got {error.code!r}: {error}"
    assert_terms(str(error), *terms)


def assert_diagnostic(error, location, code, *terms):
    """Assert that one diagnostic of `error` has `location`, `code` and all of `terms`."""
    assert any(
        (diagnostic.location, diagnostic.code) == (location, code)
        and not find_missing_terms(diagnostic.message, terms)
        and f"{location}: {diagnostic.message}" in str(error)
        for diagnostic in error.diagnostics
    ), f"no {code!r} at {location} with {terms} in {error.diagnostics}"


@contextmanager
def expect_diagnostic(location, code, *terms):
    """Assert that the block raises a DiagnosticError that satisfies `assert_diagnostic`."""
    with pytest.raises(DiagnosticError) as exc_info:
        yield exc_info
    assert_diagnostic(exc_info.value, location, code, *terms)


def assert_failed_check(attempt, expected_failure):
    """Assert that `attempt` fails as `(check_name, *reason_terms)`, or passes if that is None."""
    failed_names = [check.name for check in attempt.checks if not check.passed]
    expected = ("failed", [expected_failure[0]]) if expected_failure else ("passed", [])
    assert (attempt.status, failed_names) == expected, f"{attempt.status}: {attempt.reason}"
    if expected_failure:
        assert_terms(attempt.reason, *expected_failure[1:])
    else:
        assert attempt.reason == ""
