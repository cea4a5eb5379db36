"""Loading of the settings. Options override environment variables, which override the file."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from pytest_golden.config.endpoints import EndpointSettings, parse_judge_string, parse_target_string
from pytest_golden.config.options import OPTIONS, OptionValues
from pytest_golden.config.overrides import remove_endpoint_keys
from pytest_golden.config.presets import find_target_errors
from pytest_golden.config.secrets import is_credential_name
from pytest_golden.config.settings import Settings, SettingsFile
from pytest_golden.core.errors import ErrorCode
from pytest_golden.core.text import format_suggestion
from pytest_golden.parsing.diagnostics import (
    DiagnosticCollector,
    KeyPath,
    find_line,
    format_location,
)
from pytest_golden.parsing.nodes import resolve_scalars
from pytest_golden.parsing.validation_errors import explain_validation_error, format_unknown_key

SETTINGS_FILE_NAME = "golden.config.yaml"
VARIABLE_REFERENCE = re.compile(r"\$\{(\w+)\}")

_SQLITE_PREFIX = "sqlite:///"
# Below these keys, a token-like `${NAME}` value is a secret whatever its name is.
_REQUEST_KEYS = {
    "url",
    "path",
    "headers",
    "cookies",
    "auth",
    "body",
    "extra_body",
    "address",
    "options",
    "rules",
}
_TOKEN_LIKE = re.compile(r"(?!https?://)\S{8,}")
# Other settings depend on these keys, so they stay if their variable is unset.
_KEYS_KEPT_WHEN_UNSET = {"command", "model", "cert"}
# These hold JSON data, in which an unquoted number or boolean keeps its type.
_JSON_KEYS = {"body", "extra_body", "message", "options", "rules"}


def load_settings(
    root: Path,
    options: OptionValues,
    diagnostics: DiagnosticCollector,
    *,
    uses_target: bool = True,
    uses_judge: bool = True,
) -> Settings | None:
    """Return the settings, or None after adding to `diagnostics`.

    An endpoint that is not used needs neither its environment variables nor its TLS files.
    """
    return _SettingsLoader(root, options, diagnostics).load_settings(uses_target, uses_judge)


class _SettingsLoader:
    def __init__(self, root: Path, options: OptionValues, diagnostics: DiagnosticCollector) -> None:
        self._options = options
        self._diagnostics = diagnostics
        config_path = self._get_option("config")
        self._path = root / SETTINGS_FILE_NAME
        if config_path:
            self._path = Path(config_path).expanduser().absolute()
        has_file = config_path or self._path.exists()
        self._file_content = diagnostics.read_yaml(self._path, empty_value={}) if has_file else {}
        self._values: dict[str, Any] = {}
        self._overriding_options: dict[KeyPath, str] = {}
        self._unset_variables: dict[KeyPath, str] = {}
        self._secrets: list[str] = []

    def load_settings(self, uses_target: bool, uses_judge: bool) -> Settings | None:
        if not isinstance(self._file_content, dict):
            if self._file_content is not None:
                message = "the settings must be a mapping, with keys such as `targets:`"
                self._diagnostics.add(self._path, 1, message)
            return None
        self._values = self._expand_variables(self._file_content, ())
        for key in self._values.keys() - SettingsFile.model_fields.keys():
            self._add_error((key,), format_unknown_key(key, SettingsFile), ErrorCode.UNKNOWN_KEY)
            del self._values[key]
        is_judge_disabled = self._select_judge()
        target_name = self._select_target(is_required=uses_target)
        self._apply_options(target_name)
        used_endpoints: list[KeyPath] = []
        if uses_target and not self._get_option("replay"):
            used_endpoints.append(("targets", target_name))
        if uses_judge and not is_judge_disabled:
            used_endpoints.append(("judge",))
        self._report_unset_variables(used_endpoints)
        self._resolve_sqlite_path()
        self._values.update(
            target_name=target_name,
            is_judge_disabled=is_judge_disabled,
            directory=self._path.parent,
            environment_secrets=tuple(self._secrets),
        )
        return self._validate_values(used_endpoints)

    def _validate_values(self, used_endpoints: list[KeyPath]) -> Settings | None:
        try:
            settings = Settings.model_validate(self._values, context=self._path.parent)
        except ValidationError as error:
            for key_path, message, code in explain_validation_error(
                error, SettingsFile, "the settings"
            ):
                self._add_error(key_path, message.removeprefix("options."), code)
            return None
        for keys, message in find_target_errors(settings.target):
            self._add_error(("targets", settings.target_name, *keys), message)
        for key_path in used_endpoints:
            endpoint = settings.judge if key_path == ("judge",) else settings.target
            self._check_tls_files(key_path, endpoint)
        return settings

    def _check_tls_files(self, key_path: KeyPath, endpoint: EndpointSettings) -> None:
        for key, path in endpoint.tls or ():
            if isinstance(path, Path) and not path.is_file():
                message = f"tls.{key}: there is no file {format_location(path)}"
                self._add_error((*key_path, "tls", key), message, ErrorCode.NOT_FOUND)

    def _get_option_values(self, name: str) -> str | Sequence[str] | None:
        return self._options.get(name) or os.environ.get(OPTIONS[name].variable) or None

    def _get_option(self, name: str) -> str | None:
        value = self._get_option_values(name)
        return value if isinstance(value, str) else None

    def _get_option_source(self, name: str) -> str:
        return OPTIONS[name].flag if self._options.get(name) else OPTIONS[name].variable

    def _add_error(
        self, key_path: KeyPath, message: str, code: ErrorCode = ErrorCode.INVALID_VALUE
    ) -> None:
        if option_name := self._overriding_options.get(key_path):
            self._diagnostics.add(self._get_option_source(option_name), 0, message, code)
        else:
            line = find_line(self._file_content, key_path, 1)
            self._diagnostics.add(self._path, line, message, code)

    def _apply_options(self, target_name: str) -> None:
        for name, option in OPTIONS.items():
            if option.key_path and (value := self._get_option_values(name)):
                self._override_values(name, option.key_path[:-1], {option.key_path[-1]: value})
        if concurrency := self._get_option("concurrency"):
            for key_path in (("targets", target_name), ("judge",)):
                self._override_values("concurrency", key_path, {"concurrency": concurrency})

    def _override_values(
        self, option_name: str, key_path: KeyPath, values: Mapping[str, object]
    ) -> None:
        parent: Any = self._values
        for key in key_path:
            parent = parent.setdefault(key, {})
            if not isinstance(parent, dict):
                return  # an error in the file, which validation reports
        parent.update(values)
        self._overriding_options |= {(*key_path, key): option_name for key in values}

    def _expand_variables(self, value: Any, key_path: KeyPath) -> Any:
        """Return a copy with `${NAME}` substituted, and without keys whose variable is unset."""
        if isinstance(value, dict):
            expanded_values = {
                key: self._expand_variables(child, (*key_path, key)) for key, child in value.items()
            }
            return {
                key: resolve_scalars(child) if _is_json_key(key, key_path) else child
                for key, child in expanded_values.items()
                if (*key_path, key) not in self._unset_variables or key in _KEYS_KEPT_WHEN_UNSET
            }
        if isinstance(value, list):
            return [
                self._expand_variables(child, (*key_path, index))
                for index, child in enumerate(value)
            ]
        if not isinstance(value, str) or "${" not in value:
            return value
        text = VARIABLE_REFERENCE.sub(lambda match: self._read_variable(match[1], key_path), value)
        # The shell expands the variable itself, so that its value is never parsed as a command.
        is_shell_command = key_path[-2:] == ("auth", "command")
        return value if is_shell_command or key_path in self._unset_variables else text

    def _read_variable(self, name: str, key_path: KeyPath) -> str:
        # CI systems pass a withheld secret as an empty string.
        if not (value := os.environ.get(name, "")):
            self._unset_variables[key_path] = name
        is_token = _REQUEST_KEYS.intersection(key_path) and _TOKEN_LIKE.fullmatch(value.strip())
        if is_token or is_credential_name(name):
            self._secrets.append(value.strip())
        return value

    def _report_unset_variables(self, used_endpoints: list[KeyPath]) -> None:
        for key_path, name in self._unset_variables.items():
            is_used = key_path[0] not in ("targets", "judge") or any(
                key_path[: len(endpoint)] == endpoint[: len(key_path)]
                for endpoint in used_endpoints
            )
            if is_used and key_path not in self._overriding_options:
                message = f"the environment variable {name} is not set, or is empty"
                self._add_error(key_path, message, ErrorCode.MISSING_VALUE)

    def _resolve_sqlite_path(self) -> None:
        """Resolve a path in the file against its directory, and one in an option against cwd."""
        if (url := str(self._values.get("db"))).startswith(_SQLITE_PREFIX):
            base = Path.cwd() if ("db",) in self._overriding_options else self._path.parent
            self._values["db"] = f"{_SQLITE_PREFIX}{base / url.removeprefix(_SQLITE_PREFIX)}"

    def _select_judge(self) -> bool:
        """Apply `--golden-judge`, and return whether the judge is disabled."""
        file_value, override = self._values.get("judge"), self._get_option("judge")
        if isinstance(file_value, str):
            self._values["judge"] = {} if _is_none(file_value) else parse_judge_string(file_value)
        if override and not _is_none(override):
            self._override_values("judge", ("judge",), parse_judge_string(override))
        return _is_none(override or file_value)

    def _select_target(self, *, is_required: bool) -> str:
        """Apply `--golden-target`, and return the name of the selected target."""
        targets = self._values.setdefault("targets", {})
        if not isinstance(targets, dict):
            return "default"
        override = self._get_option("target")
        if override in targets:
            return str(override)
        if not override and len(targets) == 1:
            return str(next(iter(targets)))
        if is_required and not override and targets and "default" not in targets:
            message = "no target is named default; select one with --golden-target"
            self._add_error(("targets",), message, ErrorCode.MISSING_VALUE)
        if isinstance(targets.setdefault("default", {}), dict) and override:
            self._override_default_target(override, targets)
        return "default"

    def _override_default_target(self, text: str, targets: dict[str, Any]) -> None:
        if not (values := parse_target_string(text)):
            self._diagnostics.add(
                self._get_option_source("target"),
                0,
                f"no such target; {format_suggestion(text, list(targets))} "
                "(or give a URL, exec:COMMAND, python:module:function or asgi:module:app)",
                ErrorCode.NOT_FOUND,
            )
            return
        for key in remove_endpoint_keys(targets["default"], values.get("kind")):
            self._unset_variables.pop(("targets", "default", key), None)
        self._override_values("target", ("targets", "default"), values)


def _is_json_key(key: str, parent_path: KeyPath) -> bool:
    # Directly below `targets`, a key is a name that the user chose.
    return key in _JSON_KEYS and parent_path[-1:] not in (("targets",), ("headers",), ("cookies",))


def _is_none(value: object) -> bool:
    return isinstance(value, str) and value.lower() == "none"
