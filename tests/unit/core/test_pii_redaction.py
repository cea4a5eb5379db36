"""Redaction of email addresses and phone numbers."""

import random

import pytest

from pytest_golden.core.redaction import redact_pii


@pytest.mark.parametrize(
    ("text", "expected_text"),
    [
        ("Write to o'neil+x@mail.example.co.uk.", "Write to [email]."),
        ("메일은kim@example.com으로", "메일은[email]으로"),
        ("用户@例子.中国", "[email]"),
        ("call +1 (415) 555-0132, or 555-0132.", "call [phone], or [phone]."),
        ("김철수(010-1234-5678)의", "김철수[phone])의"),
        ("WA 081234567890 / tel 01.23.45.67.89", "WA [phone] / tel [phone]"),
        ("０９０－１２３４－５６７８です", "[phone]です"),
        ("on 2026-01-05 12:30 call 0176 1234567", "on 2026-01-05 12:30 call [phone]"),
    ],
)
def test_emails_and_phone_numbers_are_redacted(text, expected_text):
    assert redact_pii(text) == expected_text


def test_dates_and_amounts_are_not_redacted():
    text = "05/01/2026, 2023-2024, Rp 1.500.000, order 48213, 12345.67 @ 5%"
    assert redact_pii(text) == text


def test_international_phone_number_is_fully_redacted():
    rng = random.Random(5)
    for _ in range(500):
        digit_groups = [str(rng.randrange(1, 3000)) for _ in range(4)]
        phone_number = f"+{rng.choice(' -.').join(digit_groups)}000"
        assert redact_pii(f"tel {phone_number}.") == "tel [phone]."
