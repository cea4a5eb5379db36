"""A YAML writer whose output `yaml_reader` parses back to the same values."""

from decimal import Decimal
from typing import Any, override

import yaml

from pytest_golden.core.text import escape_controls, sanitize_unicode
from pytest_golden.parsing.nodes import JsonLiteral, UnquotedScalar, resolve_scalars

_STRING_TAG = "tag:yaml.org,2002:str"
_UNICODE_LINE_SEPARATORS = frozenset("\u2028\u2029")
# Large enough to disable line wrapping.
_MAX_LINE_CHARS = 10**6


class _Representer(yaml.representer.SafeRepresenter):
    @override
    def ignore_aliases(self, data: Any) -> bool:
        return True


class _PrettyDumper(_Representer, yaml.SafeDumper):
    """The pure Python dumper, changed to indent lists."""

    @override
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)


class _FastDumper(_Representer, yaml.CSafeDumper):
    """The libyaml dumper, which escapes emoji and does not indent lists."""


def dump_yaml(value: Any, *, is_readable: bool = True) -> str:
    """Serialize `value`. With `for_people=False`, use a faster dumper with less readable output."""
    dumper = _PrettyDumper if is_readable else _FastDumper
    return yaml.dump(
        value, Dumper=dumper, allow_unicode=True, sort_keys=False, width=_MAX_LINE_CHARS
    )


def format_comment(text: str) -> str:
    """Return `text` as YAML comment lines, with control characters escaped."""
    return "".join(f"# {line}".rstrip() + "\n" for line in escape_controls(text).splitlines())


def format_plain_scalar(text: str) -> str | None:
    """Return `text` as a plain scalar that loads as a number, boolean or null, or else None."""
    if isinstance(text, JsonLiteral) and text[-1].isdigit() and "e" in text.lower():
        digits = f"{Decimal(repr(float(text))):f}"
        text = UnquotedScalar(digits if "." in digits else f"{digits}.0")
    if not isinstance(text, UnquotedScalar):
        return None
    return None if isinstance(resolve_scalars(UnquotedScalar(text)), str) else str(text)


def _represent_string(dumper: Any, value: str) -> yaml.Node:
    if plain_scalar := format_plain_scalar(value):
        # Unquoted, `1.10` loads as a number in JSON data and as that string anywhere else.
        tag = dumper.resolve(yaml.ScalarNode, plain_scalar, (True, False))
        return yaml.ScalarNode(tag, plain_scalar)
    text = str(value) if value.isprintable() else sanitize_unicode(value)
    if _requires_escaping(text):
        return yaml.ScalarNode(_STRING_TAG, text, style='"')
    return yaml.ScalarNode(_STRING_TAG, text, style="|" if "\n" in text else None)


def _requires_escaping(text: str) -> bool:
    if text.isprintable():
        return False
    return escape_controls(text) != text or not _UNICODE_LINE_SEPARATORS.isdisjoint(text)


_Representer.add_representer(str, _represent_string)
_Representer.add_multi_representer(str, _represent_string)
_Representer.add_multi_representer(dict, _Representer.represent_dict)
_Representer.add_multi_representer(list, _Representer.represent_list)
