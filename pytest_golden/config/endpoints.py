"""The settings of a target and of a judge."""

import os
import shlex
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, JsonValue, ValidationInfo, model_validator

from pytest_golden.config.stream_rules import StreamRules
from pytest_golden.config.templates import PLACEHOLDER, MessageTemplate, RequestTemplate
from pytest_golden.core.registry import is_entry_point
from pytest_golden.models.base import Model, NonBlank, OneOrMany, Surface
from pytest_golden.models.items import Name

TARGET_ENTRY_POINT_GROUP = "pytest_golden.targets"
JUDGE_ENTRY_POINT_GROUP = "pytest_golden.judges"
# Each built-in target kind has a settings key of the same name. `kind` names any other.
BUILTIN_TARGET_KINDS = ("url", "python", "asgi", "command")
TARGET_KIND_KEYS = (*BUILTIN_TARGET_KINDS, "kind")
_SHELL_OPERATORS = ("|", "||", "&&", "&", ";", "<", ">", ">>", "2>&1")


def _validate_http_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    except ValueError:
        pass  # the message would quote part of the URL, which may contain a password
    raise ValueError("is not an HTTP URL; write it like http://127.0.0.1:8000/path")


def _validate_header_value(value: str) -> str:
    # A token read from a file often ends in a line break.
    if not value.strip().isprintable():
        raise ValueError("has a line break or a control character, which a header cannot carry")
    return value.strip()


def _validate_cookie_value(value: str) -> str:
    if ";" in value:
        raise ValueError("has a semicolon; use a separate key for each cookie")
    return value


def _validate_url_path(path: str) -> str:
    if not path.startswith("/"):
        raise ValueError("must start with /")
    return path


def _validate_command(command: str) -> str:
    try:
        arguments = shlex.split(command)
    except ValueError:
        raise ValueError("has a quote that is not closed, or ends in a backslash") from None
    for argument in arguments:
        if argument in _SHELL_OPERATORS:
            raise ValueError(f"has {argument}, but no shell runs it; put it in a script")
    # In an inline script, as with `sh -c`, the substituted text would be executed.
    if any(PLACEHOLDER.search(argument) and " " in argument for argument in arguments):
        raise ValueError("has a placeholder among other words; make it a separate argument")
    return command


def _validate_variable_name(name: str) -> str:
    if not name.isidentifier():
        raise ValueError("must list only the names of variables, without $ or a value")
    return name


def _resolve_settings_path(path: Path, info: ValidationInfo) -> Path:
    """Resolve `path` against `info.context`, the directory of the settings file."""
    return Path(info.context or ".", path.expanduser()).absolute()


Url = Annotated[str, AfterValidator(_validate_http_url)]
HeaderValue = Annotated[str, AfterValidator(_validate_header_value)]
CookieValue = Annotated[HeaderValue, AfterValidator(_validate_cookie_value)]
_VariableName = Annotated[str, AfterValidator(_validate_variable_name)]
# Absolute, because a test may change the working directory.
AbsolutePath = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]
SettingsRelativePath = Annotated[Path, AfterValidator(_resolve_settings_path)]
Ratio = Annotated[float, Field(ge=0, le=1)]
TimeoutSeconds = Annotated[float, Field(gt=0, le=86400)]
ImportName = Annotated[str, Field(pattern=r"^[\w.]+:[\w.]+$")]
Body = dict[str, Annotated[JsonValue, RequestTemplate]]
Preset = Literal[
    "orchestrate",
    "ask-ai",
    "openai",
    "openai-responses",
    "anthropic",
    "vercel-ai",
    "dify",
    "ollama",
]


class SensitiveModel(Model):
    """A model that may contain credentials."""

    def __repr_args__(self) -> tuple[()]:
        """Omit all fields from the repr, so that `--showlocals` prints no credentials."""
        return ()


class AuthSettings(SensitiveModel):
    command: NonBlank
    timeout: TimeoutSeconds = 30
    cwd: SettingsRelativePath = Field(default=Path(), validate_default=True)


class TlsSettings(SensitiveModel):
    ca: SettingsRelativePath | None = None
    cert: SettingsRelativePath | None = None
    key: SettingsRelativePath | None = None
    key_password: str = ""

    @model_validator(mode="after")
    def _validate_key_has_certificate(self) -> Self:
        if self.key and not self.cert:
            raise ValueError("has a key but no cert; add the certificate that goes with it")
        return self


class EndpointSettings(SensitiveModel):
    url: Url | None = None
    headers: dict[Name, HeaderValue] = Field(default_factory=dict)
    cookies: dict[Name, CookieValue] = Field(default_factory=dict)
    auth: AuthSettings | None = None
    tls: TlsSettings | None = None
    concurrency: int = Field(default=8, ge=1, le=1000)
    timeout: TimeoutSeconds = 120
    retries: int = Field(default=2, ge=0, le=10)
    # A target or judge kind from another package, and the values that are passed to it.
    kind: Name | None = None
    options: dict[str, JsonValue] = Field(default_factory=dict)

    @property
    def is_configured(self) -> bool:
        """Return whether the settings identify an endpoint."""
        return bool(self.url or self.kind)


class TargetSettings(EndpointSettings):
    """The settings of a target. Its preset supplies the defaults for omitted keys."""

    url: Annotated[Url, RequestTemplate] | None = None
    python: ImportName | None = None
    asgi: ImportName | None = None
    command: Annotated[NonBlank, AfterValidator(_validate_command), RequestTemplate] | None = None
    address: str = ""
    input: Literal["argument", "stdin"] = "argument"
    env: Annotated[tuple[_VariableName, ...], OneOrMany] = ()
    keep_failed: bool = False
    preset: Preset = "orchestrate"
    model: str = ""
    method: Literal["GET", "POST", "PUT", "PATCH"] | None = None
    path: Annotated[str, AfterValidator(_validate_url_path), RequestTemplate] | None = None
    headers: dict[Name, Annotated[HeaderValue, RequestTemplate]] = Field(default_factory=dict)
    body: Body | None = None
    extra_body: Body = Field(default_factory=dict)
    message: Annotated[dict[str, JsonValue], MessageTemplate] | None = None
    stream: StreamRules = Field(default_factory=StreamRules)
    surfaces: Annotated[tuple[Surface, ...], Field(min_length=1), OneOrMany] = ("public",)

    @model_validator(mode="after")
    def _validate_single_kind(self) -> Self:
        configured_keys = [key for key in TARGET_KIND_KEYS if getattr(self, key)]
        if len(configured_keys) > 1:
            raise ValueError(f"has both {configured_keys[0]} and {configured_keys[1]}; keep one")
        if self.kind in BUILTIN_TARGET_KINDS:
            raise ValueError(f"has kind {self.kind!r}, which is built in; use the key {self.kind}")
        if configured_keys and not self.kind and (self.address or self.options):
            raise ValueError(
                f"has address or options, which {configured_keys[0]} does not use; remove them"
            )
        return self

    @property
    def forwarded_environment(self) -> dict[str, str]:
        """Return the variables that `env` lists and that are set."""
        return {name: os.environ[name] for name in self.env if name in os.environ}

    @property
    def kind_name(self) -> str | None:
        """Return the name of the target's kind in the registry."""
        return next((key for key in BUILTIN_TARGET_KINDS if getattr(self, key)), self.kind)

    @property
    def is_configured(self) -> bool:
        return self.kind_name is not None


class JudgeSettings(EndpointSettings):
    model: str = ""
    server: Literal["vllm", "llama.cpp", "ollama", "openai"] = "vllm"
    api_key: HeaderValue = ""
    threshold: Ratio = 0.7
    instructions: str = ""
    extra_body: dict[str, JsonValue] = Field(default_factory=dict)


def parse_target_string(text: str) -> dict[str, str] | None:
    """Return the settings for a URL or for `KIND:ADDRESS`, or None if `text` is neither."""
    prefix, _, address = text.partition(":")
    kind_name = "command" if prefix == "exec" else prefix
    if kind_name in BUILTIN_TARGET_KINDS:
        return {kind_name: address} if address else None
    if kind_name not in ("http", "https") and is_entry_point(TARGET_ENTRY_POINT_GROUP, kind_name):
        return {"kind": kind_name, "address": address}
    return {"url": text} if "://" in text else None


def parse_judge_string(text: str) -> dict[str, str | None]:
    """Return the settings for the name of a judge kind, or for a URL."""
    if "://" not in text and is_entry_point(JUDGE_ENTRY_POINT_GROUP, text):
        return {"kind": text}
    return {"url": text, "kind": None}
