"""Redaction of secrets, user-defined patterns and personally identifiable information (PII)."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from urllib.parse import quote, quote_plus

import regex

from pytest_golden.core.errors import GoldenError

REDACTED = "[redacted]"
# Redacting a shorter value would corrupt ordinary words, which would also reveal the value.
_MIN_SECRET_LENGTH = 4
_PATTERN_TIMEOUT_SECONDS = 2
# From this number of prefixes, one pass over the text is faster than one search for each prefix.
_MIN_PREFIXES_FOR_SCAN = 200

# Not \w: Chinese and Korean have no space between a word and an email address.
_LETTER = r"\p{Latin}\p{Cyrillic}\p{Greek}\p{M}\d"
_EMAIL = regex.compile(rf"[{_LETTER}_][{_LETTER}_.%+'-]*+(*SKIP)[@＠][\w-]+(?:\.[{_LETTER}-]+)+")
_EMAIL_IN_ANY_SCRIPT = regex.compile(r"(?<!\w)\w++[@＠][\w-]++(?:\.[\w-]++)+")
_DASH = r"\-‐‑‒–－"
_YEAR = r"(?:19|20)\d\d"
# Digit sequences that resemble phone numbers: dates, times, year ranges and amounts.
_NON_PHONE_NUMBER = (
    rf"{_YEAR}[./-][01]?\d[./-][0-3]?\d|[0-3]?\d[./-][0-3]?\d[./-]{_YEAR}|\d\d?:\d\d"
    rf"|{_YEAR} ?[{_DASH}] ?{_YEAR}|[1-9]\d{{0,2}}(?:\.\d{{3}})*\.000|\d+[.,]\d\d"
)
_PHONE = regex.compile(
    rf"(?<![\d+])(?:{_NON_PHONE_NUMBER})(?![./{_DASH}]?\d)(*SKIP)(*FAIL)"
    rf"|[+＋]?[(（]?\d(?:[\p{{Zs}}./()（）{_DASH}]{{0,3}}\d){{6,}}"
)

RedactFunction = Callable[[str], str]


class Redactor:
    """Replace `secrets` and matches of `patterns` with `REDACTED`."""

    def __init__(self, secrets: Iterable[str] = (), patterns: Iterable[str] = ()) -> None:
        self._patterns = [regex.compile(pattern) for pattern in patterns]
        # Indexed, because a server may set a new cookie for each of thousands of attempts.
        self._secrets_by_prefix: dict[str, set[str]] = {}
        self.add_secrets(secrets)

    def __call__(self, text: str) -> str:
        """Redact the secrets and the pattern matches in `text`."""
        text = self.redact_secrets(text)
        try:
            for pattern in self._patterns:
                text = pattern.sub(_replace_match, text, timeout=_PATTERN_TIMEOUT_SECONDS)
        except TimeoutError:
            return f"{REDACTED} (a redact pattern timed out after {_PATTERN_TIMEOUT_SECONDS} s)"
        return text

    def add_secrets(self, secrets: Iterable[str]) -> None:
        for secret in secrets:
            if len(secret) < _MIN_SECRET_LENGTH:
                continue
            for encoding in _list_encodings(secret):
                prefix = encoding[:_MIN_SECRET_LENGTH]
                self._secrets_by_prefix.setdefault(prefix, set()).add(encoding)

    @contextmanager
    def redact_errors(self) -> Iterator[None]:
        """Redact the secrets in the message of a `GoldenError` that the block raises."""
        try:
            yield
        except GoldenError as error:
            error.args = (self.redact_secrets(str(error)),)
            raise error from None

    def redact_secrets(self, text: str) -> str:
        """Redact the secrets in `text`, without applying the patterns."""
        if not self._secrets_by_prefix:
            return text
        # Iterate over copies, because another thread may add secrets.
        candidates = [
            secret
            for prefix in self._find_prefixes(text)
            for secret in list(self._secrets_by_prefix[prefix])
        ]
        # Longest first, so that a secret that contains another is redacted completely.
        for secret in sorted(candidates, key=len, reverse=True):
            text = text.replace(secret, REDACTED)
        return text

    def _find_prefixes(self, text: str) -> Iterable[str]:
        prefixes = self._secrets_by_prefix
        if len(prefixes) < _MIN_PREFIXES_FOR_SCAN:
            return [prefix for prefix in list(prefixes) if prefix in text]
        substrings = (text[offset : offset + _MIN_SECRET_LENGTH] for offset in range(len(text)))
        return {substring for substring in substrings if substring in prefixes}


def redact_pii(text: str) -> str:
    """Redact email addresses and phone numbers in `text`.

    False positives are preferred: any sequence of seven digits counts as a phone number.
    """
    if "@" in text or "＠" in text:
        text = _EMAIL_IN_ANY_SCRIPT.sub("[email]", _EMAIL.sub("[email]", text))
    return _PHONE.sub("[phone]", text)


def _replace_match(match: regex.Match[str]) -> str:
    return REDACTED if match[0] else ""


def _list_encodings(secret: str) -> set[str]:
    """Return `secret` as a server may echo it: unchanged, URL-encoded and JSON-escaped."""
    json_escaped = json.dumps(secret)[1:-1]
    url_encodings = {quote(secret), quote(secret, safe=""), quote_plus(secret)}
    return {secret, json_escaped, json_escaped.replace("/", r"\/"), *url_encodings}
