"""Target and judge settings from the options of `goldeneval init`."""

import os
import re
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import ValidationError

from pytest_golden.config.endpoints import EndpointSettings, JudgeSettings, TargetSettings
from pytest_golden.config.loader import VARIABLE_REFERENCE
from pytest_golden.config.secrets import find_endpoint_secrets, find_url_secrets
from pytest_golden.config.templates import PLACEHOLDER
from pytest_golden.core.errors import ErrorCode, InputError
from pytest_golden.core.logs import attach_redactor
from pytest_golden.core.redaction import Redactor
from pytest_golden.core.text import map_text
from pytest_golden.parsing.validation_errors import explain_validation_error
from pytest_golden.services.scaffold.options import InitOptions

# A shorter secret can equal the value of an unrelated environment variable by coincidence.
_MIN_MATCHED_SECRET_CHARACTERS = 8
_VARIABLE_NAME = re.compile(r"[A-Z][A-Z0-9_]*")
_HEADER_NAME = re.compile(r"[\w.-]+", re.ASCII)
_AUTHORIZATION_SCHEME = re.compile(r"[A-Za-z]+ +(?=\S+$)")


class InitEndpoints:
    """The validated endpoints in `options`.

    `target_values` and `judge_values` are for the settings file, and have `${NAME}` instead of each
    credential. `target_settings` is for the probe, and has the credentials themselves.
    """

    def __init__(self, options: InitOptions) -> None:
        self.redactor = Redactor()
        attach_redactor(self.redactor)
        self._secrets_by_variable: dict[str, str] = {}
        self.target_values = self._build_target_values(options)
        self.judge_values = self._build_judge_values(options)
        if self.judge_values and not options.judge_url:
            message = "--judge-model, --judge-server and --judge-key require --judge URL"
            raise InputError(message, ErrorCode.MISSING_VALUE)
        self.target_settings = self._validate_settings(
            TargetSettings, self.target_values, "the target"
        )
        if options.judge_url.lower() != "none":
            # The judge is not called, so the variable with its key may be unset.
            self._validate_settings(JudgeSettings, self.judge_values | {"api_key": ""}, "the judge")

    def needs_export(self, variable_name: str) -> bool:
        """Return whether `variable_name` is unset, or differs from the secret that it replaces."""
        actual = os.environ.get(variable_name, "").strip()
        return not actual or actual != self._secrets_by_variable.get(variable_name, actual)

    def _build_target_values(self, options: InitOptions) -> dict[str, Any]:
        headers = dict(map(_parse_header, options.headers))
        if options.token:
            headers["Authorization"] = f"Bearer {options.token.removeprefix('Bearer ')}"
        return _drop_empty_values(
            url=self._replace_url_secret(options.url, "BOT_URL"),
            preset=options.preset,
            model=options.model,
            headers={
                name: self._replace_header_secret(name, value) for name, value in headers.items()
            },
            timeout=options.timeout_seconds,
        )

    def _build_judge_values(self, options: InitOptions) -> dict[str, Any]:
        api_key = options.judge_key
        return _drop_empty_values(
            url=self._replace_url_secret(options.judge_url, "JUDGE_URL"),
            model=options.judge_model,
            server=options.judge_server,
            api_key=self._create_reference(api_key, "JUDGE_KEY") if api_key else None,
        )

    def _replace_url_secret(self, url: str, variable_name: str) -> str:
        """Return `url`, or a variable reference if it contains a credential."""
        if _has_literal_secret(find_url_secrets(url)):
            return self._create_reference(url, variable_name)
        return url

    def _replace_header_secret(self, name: str, value: str) -> str:
        """Return the `value` of the header `name`, with a variable reference for a credential."""
        endpoint = EndpointSettings.model_construct(headers={name: value})
        if not _has_literal_secret(find_endpoint_secrets(endpoint)):
            return value
        if name.lower() != "authorization":
            return self._create_reference(value, "BOT_" + re.sub("[^A-Z0-9]", "_", name.upper()))
        scheme_match = _AUTHORIZATION_SCHEME.match(value)
        scheme = scheme_match[0] if scheme_match else ""
        return scheme + self._create_reference(value.removeprefix(scheme), "BOT_TOKEN")

    def _create_reference(self, secret: str, default_name: str) -> str:
        """Return a `${NAME}` reference to `secret`, and record the value that it stands for."""
        secret = secret.strip()
        if VARIABLE_REFERENCE.fullmatch(secret):
            return secret
        secret = self._expand_variables(secret)
        variable_name = _select_variable_name(secret, default_name)
        self._secrets_by_variable[variable_name] = secret
        return f"${{{variable_name}}}"

    def _expand_variables(self, text: str) -> str:
        return VARIABLE_REFERENCE.sub(lambda match: self._read_variable(match[1]), text)

    def _read_variable(self, name: str) -> str:
        value = self._secrets_by_variable.get(name) or os.environ.get(name)
        if not value:
            message = f"the environment variable {name} is not set, or is empty"
            raise InputError(message, ErrorCode.MISSING_VALUE)
        return value

    def _validate_settings[SettingsT: EndpointSettings](
        self, settings_class: type[SettingsT], values: Mapping[str, Any], endpoint_name: str
    ) -> SettingsT:
        """Return `values` as a `settings_class`, and add its secrets to the redactor."""
        try:
            settings = settings_class.model_validate(map_text(values, self._expand_variables))
        except ValidationError as error:
            field_errors = explain_validation_error(error, settings_class, "the settings")
            messages = "; ".join(message for _, message, _ in field_errors)
            raise InputError(f"{endpoint_name}: {messages}", ErrorCode.INVALID_VALUE) from None
        self.redactor.add_secrets(find_endpoint_secrets(settings))
        return settings


def _select_variable_name(secret: str, default_name: str) -> str:
    """Return a variable that already has the value `secret`, which saves an export.

    If there is none, return `default_name`.
    """
    if len(secret) >= _MIN_MATCHED_SECRET_CHARACTERS:
        for name in (default_name, *os.environ):
            if os.environ.get(name, "").strip() == secret and _VARIABLE_NAME.fullmatch(name):
                return name
    return default_name


def _has_literal_secret(secrets: Iterable[str]) -> bool:
    """Return whether any of `secrets` is a value, as opposed to a reference or a placeholder."""
    return any(
        secret and not (VARIABLE_REFERENCE.fullmatch(secret) or PLACEHOLDER.fullmatch(secret))
        for secret in secrets
    )


def _parse_header(header: str) -> tuple[str, str]:
    name, _, value = map(str.strip, header.partition(":"))
    if not (value and _HEADER_NAME.fullmatch(name)):
        # The message omits `header`, which may be a bare token.
        message = "--header must be written as 'Name: value', and the value cannot be empty"
        raise InputError(message, ErrorCode.INVALID_VALUE)
    return name, value


def _drop_empty_values(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value}
