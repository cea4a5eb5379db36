"""Conversion of items to promptfoo tests."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from pytest_golden.core.text import map_text
from pytest_golden.models.expectations import Expected
from pytest_golden.models.items import METADATA_KEYS, Item, ItemSpec
from pytest_golden.models.phrases import AnyOf, AnyPattern, JsPattern, LiteralText, Word

_EXPORTED_KEYS = {*METADATA_KEYS, "question", "vars", "expected"}
# These affect only the gate, so omitting them does not change the task.
_GATE_KEYS = {"k", "min_passes", "known_failing"}
# promptfoo renders a matching string as a template, or loads and runs the file that it names.
_DIRECTIVE = re.compile(r"\{[{%#]|#}|^\s*(file://|package:)")
_INLINE_FLAGS = re.compile(r"\(\?([ims]+)\)")
_ESCAPE_SEQUENCE = re.compile(r"\\.", re.DOTALL)
_JAVASCRIPT_ANCHORS = {r"\A": r"(?<![\s\S])", r"\Z": r"(?![\s\S])"}
# Regex syntax that JavaScript rejects or interprets differently.
_PYTHON_ONLY_SYNTAX = re.compile(
    r"\\[pPXGKhRmMNULgza]|\(\?(?![:=!]|<[=!])|[*+?}]\+|\[:\w+:]|\{,|\{[^}]*[a-z]"
)
# As in the `word` check, a character of a script without word separators never extends a word.
_UNSPACED_SCRIPTS = "".join(
    rf"\p{{sc={name}}}" for name in ("Han", "Hira", "Kana", "Hang", "Thai", "Laoo", "Khmr", "Mymr")
)
_WORD_CHARACTER = rf"(?![{_UNSPACED_SCRIPTS}])[\p{{L}}\p{{M}}\p{{N}}_]"
_PHRASE_KEYS = ("must_include", "must_not_include")
_PATTERN_KEYS = ("must_match", "must_not_match")
_RUBRIC_TEMPLATES = {
    "rubric": "{}",
    "answer_points": "The answer makes this point: {}",
    "forbidden_claims": "The answer does not make this claim: {}",
}
_CONVERTIBLE_CHECK_KEYS = {
    *_PHRASE_KEYS,
    *_PATTERN_KEYS,
    *_RUBRIC_TEMPLATES,
    "refuses",
    "reference",
}

type Assertion = dict[str, Any]
type WarningCallback = Callable[[str], None]


def convert_to_promptfoo_test(item: Item, add_warning: WarningCallback) -> dict[str, Any] | None:
    """Convert `item`, and call `add_warning` with a description of each omitted part.

    Return None if the test would run a different task, or would pass with any answer.
    """
    fields = item.model_dump(mode="json", include=set(ItemSpec.model_fields), exclude_defaults=True)
    omitted_keys = fields.keys() - _EXPORTED_KEYS
    if task_keys := sorted(omitted_keys - _GATE_KEYS):
        add_warning(f"the whole item, as it has {', '.join(task_keys)}")
        return None
    for key in (*omitted_keys, *item.custom):
        add_warning(key)
    assertions = list(_iter_assertions(item.expected, add_warning))
    if not assertions:
        add_warning("the whole item, as no check is left")
        return None
    if "question" in item.vars:
        add_warning("vars.question")
    variables = item.vars | {"question": item.question}
    if _contains_directive(variables):
        add_warning(
            "the whole item, as promptfoo would take its question or vars for a template or a file"
        )
        return None
    test: dict[str, Any] = {"description": item.label, "vars": variables, "assert": assertions}
    # By default, promptfoo expands a list variable into one test per element.
    if any(isinstance(value, list) for value in variables.values()):
        test["options"] = {"disableVarExpansion": True}
    test["metadata"] = {key: fields[key] for key in METADATA_KEYS if key in fields}
    return test


def _contains_directive(value: Any) -> bool:
    """Return whether any string in `value`, including a key, matches `_DIRECTIVE`."""
    matches: list[str] = []
    map_text(value, lambda text: matches.extend(_DIRECTIVE.findall(text)))
    return bool(matches)


def _iter_assertions(expected: Expected, add_warning: WarningCallback) -> Iterator[Assertion]:
    for key in Expected.model_fields:
        if key not in expected.check_keys:
            continue
        value = getattr(expected, key)
        if key == "contract":
            yield from _convert_contract(value, add_warning)
            continue
        if key not in _CONVERTIBLE_CHECK_KEYS:
            add_warning(key)
            continue
        for entry in value if isinstance(value, tuple) and value else [value]:
            assertion = _convert_check(key, entry)
            if assertion and not _contains_directive(assertion["value"]):
                yield assertion
            else:
                add_warning(f"an entry of {key} that promptfoo would read in another way")


def _convert_contract(contract: Any, add_warning: WarningCallback) -> Iterator[Assertion]:
    for key in contract.model_dump(exclude_defaults=True).keys() - {"max_latency_ms"}:
        add_warning(f"contract.{key}")
    if contract.max_latency_ms:
        yield {"type": "latency", "threshold": contract.max_latency_ms}


def _convert_check(key: str, entry: Any) -> Assertion | None:
    """Return the assertion for one `entry` of the check `key`, or None if it has no equivalent."""
    is_negated = key.startswith("must_not")
    if key in _PHRASE_KEYS:
        return _convert_phrase(entry, is_negated)
    if key in _PATTERN_KEYS:
        return _convert_pattern(entry, is_negated)
    if key in _RUBRIC_TEMPLATES:
        return _build_assertion("llm-rubric", _RUBRIC_TEMPLATES[key].format(entry))
    if key == "refuses":
        rubric = f"The answer {'declines' if entry else 'does not decline'} the request."
        return _build_assertion("llm-rubric", rubric)
    return _build_assertion("factuality", entry) if key == "reference" else None


def _convert_phrase(phrase: str | Word | AnyOf, is_negated: bool) -> Assertion:
    terms = phrase.any if isinstance(phrase, AnyOf) else (phrase,)
    if all(isinstance(term, str) and not _DIRECTIVE.search(term) for term in terms):
        if isinstance(phrase, AnyOf):
            return _build_assertion("icontains-any", list(terms), is_negated)
        return _build_assertion("icontains", phrase, is_negated)
    pattern = "|".join(map(_build_term_pattern, terms))
    return _build_javascript_assertion(pattern, "iu", is_negated)


def _build_term_pattern(term: str | Word) -> str:
    if isinstance(term, str):
        return _escape_javascript_regex(term)
    return f"(?<!{_WORD_CHARACTER}){_escape_javascript_regex(term.word)}(?!{_WORD_CHARACTER})"


def _escape_javascript_regex(text: str) -> str:
    return re.sub(r"[][\\^$.*+?(){}|]", r"\\\g<0>", text)


def _convert_pattern(pattern: AnyPattern, is_negated: bool) -> Assertion | None:
    if isinstance(pattern, LiteralText):
        return _build_assertion("contains", pattern.literal, is_negated)
    if isinstance(pattern, JsPattern):
        return _build_assertion("regex", pattern.js, is_negated)
    flags = ""
    if flags_match := _INLINE_FLAGS.match(pattern):
        flags = flags_match[1]
        pattern = pattern[flags_match.end() :]
    if not _is_javascript_compatible(pattern):
        return None
    pattern = _ESCAPE_SEQUENCE.sub(
        lambda match: _JAVASCRIPT_ANCHORS.get(match[0], match[0]), pattern
    )
    if flags or _DIRECTIVE.search(pattern):
        return _build_javascript_assertion(pattern, flags, is_negated)
    return _build_assertion("regex", pattern, is_negated)


def _is_javascript_compatible(pattern: str) -> bool:
    # Replace escaped punctuation, so that it is not detected as syntax.
    syntax = _ESCAPE_SEQUENCE.sub(lambda match: match[0] if match[0][1].isalpha() else "_", pattern)
    if _PYTHON_ONLY_SYNTAX.search(syntax):
        return False
    # In JavaScript, \b and \w recognize only ASCII letters.
    return pattern.isascii() or not re.search(r"\\[bBwW]", syntax)


def _build_assertion(assertion_type: str, value: object, is_negated: bool = False) -> Assertion:
    return {"type": f"not-{assertion_type}" if is_negated else assertion_type, "value": value}


def _build_javascript_assertion(pattern: str, flags: str, is_negated: bool) -> Assertion:
    """Return a script that tests `pattern`, as promptfoo's `regex` assertion takes no `flags`."""
    string_literal = _DIRECTIVE.sub(
        lambda match: rf"\u{ord(match[0][0]):04x}{match[0][1:]}", json.dumps(pattern)
    )
    expression = f'new RegExp({string_literal}, "{flags}").test(output)'
    return _build_assertion("javascript", f"!{expression}" if is_negated else expression)
