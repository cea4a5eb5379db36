"""Detection of the credentials in the settings."""

import base64
import re
from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import parse_qsl, unquote

from pytest_golden.config.endpoints import EndpointSettings, TargetSettings
from pytest_golden.config.settings import Settings
from pytest_golden.core.logs import attach_redactor
from pytest_golden.core.redaction import Redactor
from pytest_golden.core.text import map_text

_CREDENTIAL_NAME = re.compile("auth|key|token|secret|pass|pwd|sess|sid|sig|cred|jwt", re.IGNORECASE)
_PUBLIC_NAME = re.compile(
    "accept.*|content-.*|user-agent|origin|referer|host|ssl(mode|rootcert)|application_name",
    re.IGNORECASE,
)
# More lenient than urlsplit, so that a password with an unescaped / or # is also detected.
_URL = re.compile(
    r"(?P<scheme>[^/]*)//(?:(?P<user>[^:/@]*)(?::(?P<password>[^?]*))?@)?"
    r"[^/?]*(?P<path>[^?]*)\??(?P<query>.*)"
)
_TOKEN_IN_PATH = re.compile(r"(?=[^/]*\d)[^/]{16,}")
_AUTH_SCHEME = re.compile(r"^\w+ (?=\S+$)")
_MIN_UNNAMED_SECRET_LENGTH = 8


def create_redactor(settings: Settings) -> Redactor:
    """Return a redactor for the secrets and patterns of `settings`, and apply it to the logs."""
    redactor = Redactor(find_settings_secrets(settings), settings.redact)
    attach_redactor(redactor)
    return redactor


def find_settings_secrets(settings: Settings) -> Iterator[str]:
    for endpoint in (*settings.targets.values(), settings.judge):
        yield from find_endpoint_secrets(endpoint)
    yield from find_url_secrets(settings.db or "")
    for arguments in settings.gate.rules.values():
        yield from _find_extension_secrets(arguments)
    yield from settings.environment_secrets


def find_endpoint_secrets(endpoint: EndpointSettings) -> Iterator[str]:
    yield from find_url_secrets(endpoint.url or "")
    yield from _find_header_secrets(endpoint.headers)
    yield from find_cookie_secrets(endpoint.cookies)
    if endpoint.tls:
        yield endpoint.tls.key_password
    if isinstance(endpoint, TargetSettings):
        yield from find_url_secrets(f"http://host{endpoint.path or ''}")
        yield from find_url_secrets(endpoint.address)
        # Split into lines, because a subprocess's output may be truncated to its last lines.
        for name, value in endpoint.forwarded_environment.items():
            yield from _find_pair_secrets((name, line) for line in value.splitlines())
    request_data = endpoint.model_dump(include={"body", "extra_body", "api_key"})
    yield from _find_data_secrets(request_data, has_credential_key=False)
    yield from _find_extension_secrets(endpoint.options)


def find_url_secrets(url: str) -> Iterator[str]:
    parts = _URL.fullmatch(url)
    if not parts:
        return
    is_http = parts["scheme"].lower().startswith("http")
    if parts["user"] is not None:
        # Some services take a token instead of the user name.
        password = parts["password"] or (parts["user"] if is_http else "")
        credentials = unquote(f"{parts['user']}:{parts['password'] or ''}")
        yield from (password, unquote(password))
        if is_http:
            yield base64.b64encode(credentials.encode()).decode()
    if is_http:
        yield from _TOKEN_IN_PATH.findall(parts["path"])
    yield from _find_pair_secrets(parse_qsl(parts["query"]))


def parse_cookie_header(header: str) -> dict[str, str]:
    pairs = (cookie.partition("=") for cookie in header.split(";"))
    return {name.strip(): value.strip() for name, _, value in pairs if name.strip()}


def find_cookie_secrets(cookies: Mapping[str, str]) -> Iterator[str]:
    for value in _find_pair_secrets((name, text.strip('"')) for name, text in cookies.items()):
        yield from (value, unquote(value))


def is_credential_name(name: str) -> bool:
    return bool(_CREDENTIAL_NAME.search(name))


def _find_header_secrets(headers: Mapping[str, str]) -> Iterator[str]:
    for name, value in headers.items():
        if name.lower() == "cookie":
            yield from find_cookie_secrets(parse_cookie_header(value))
        else:
            yield from _find_pair_secrets([(name, _AUTH_SCHEME.sub("", value))])


def _find_pair_secrets(pairs: Iterable[tuple[str, str]]) -> Iterator[str]:
    """Yield each value in `pairs` that has a credential name, or is long and not public."""
    for name, value in pairs:
        is_long = len(value) >= _MIN_UNNAMED_SECRET_LENGTH
        if is_credential_name(name) or (is_long and not _PUBLIC_NAME.fullmatch(name)):
            yield value


def _find_extension_secrets(data: object) -> Iterator[str]:
    """Yield the credentials in an extension's settings: by their key, and inside any URL."""
    yield from _find_data_secrets(data, has_credential_key=False)
    texts: list[str] = []
    map_text(data, texts.append, include_keys=False)
    for text in texts:
        yield from find_url_secrets(text)


def _find_data_secrets(data: object, *, has_credential_key: bool) -> Iterator[str]:
    if isinstance(data, dict):
        for name, value in data.items():
            yield from _find_data_secrets(value, has_credential_key=is_credential_name(name))
    elif isinstance(data, list):
        for value in data:
            yield from _find_data_secrets(value, has_credential_key=has_credential_key)
    elif isinstance(data, str) and has_credential_key and "{{" not in data:
        yield data
