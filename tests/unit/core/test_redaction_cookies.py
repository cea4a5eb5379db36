"""Redaction of a large number of cookie values."""

from pytest_golden.core.redaction import Redactor


def test_redactor_handles_thousands_of_secrets():
    cookies = [f"{number:04}-cookie" for number in range(3000)]
    assert Redactor(cookies)(f"a {cookies[0]} b {cookies[-1]}") == "a [redacted] b [redacted]"
