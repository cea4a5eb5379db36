"""The content of a new project's settings file and starter set."""

import textwrap
from collections.abc import Sequence
from typing import Any

import regex

from pytest_golden.core.redaction import REDACTED
from pytest_golden.models.answers import Answer
from pytest_golden.parsing.yaml_writer import dump_yaml
from pytest_golden.services.scaffold.probe import STARTER_ITEM_ID

# In scripts without spaces between words, two characters count as one keyword.
_UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_KEYWORD = regex.compile(
    rf"(?V1)[{_UNSPACED_SCRIPTS}]{{2}}|[[\p{{L}}\p{{M}}]--[{_UNSPACED_SCRIPTS}]]{{5,30}}"
)
_FALLBACK_KEYWORD = regex.compile(r"\w{1,30}")
_MAX_KEYWORDS = 10

_JUDGE_EXAMPLE_COMMENT = """\
# A judge reads answers for their meaning. Items with a rubric or a reference need one.
# judge:
#   url: http://127.0.0.1:8000/v1
#   model: NAME
#   server: vllm    # or llama.cpp, ollama, openai
"""
_INFERRED_RULES_COMMENT = """\
# No preset can parse this target's response. If these inferred rules are correct, uncomment them.
# Add a `done` rule if the stream has an end event, and an `error` rule if it has error events.
# Without them, a truncated response can be treated as complete.
"""
_PHRASE_ITEM_COMMENT = """\
# The question and the phrases are as you gave them. No expert has checked them.
"""
_KEYWORD_ITEM_COMMENT = """\
# This item checks no fact. It passes if one of three answers shares a word with the target's first
# answer, so it shows that the target still answers, not that it is correct. Replace it.
"""
_SMOKE_TEST_ITEM_COMMENT = """\
# This item checks no fact. It passes if the target returns any answer. Replace it.
"""
_ITEM_EXAMPLE_COMMENT = """
# An item that checks facts looks like this:
#
# - id: return-window
#   question: Can I return what I bought yesterday?
#   verified: false    # true once an expert has checked it; then a break blocks the build
#   expected:
#     must_include: [14 days, {any: [receipt, proof of purchase]}]
#     must_not_include: no questions asked
"""


def render_settings(
    target_values: dict[str, Any],
    judge_values: dict[str, Any],
    inferred_rules: dict[str, Any] | None,
) -> str:
    """Return the content of the settings file, with `inferred_rules` commented out."""
    content = dump_yaml({"targets": {"default": target_values}})
    if inferred_rules:
        content += _INFERRED_RULES_COMMENT
        content += textwrap.indent(dump_yaml({"stream": inferred_rules}), "#    ")
    if not judge_values:
        return content + _JUDGE_EXAMPLE_COMMENT
    is_judge_disabled = judge_values["url"].lower() == "none"
    return content + dump_yaml({"judge": "none" if is_judge_disabled else judge_values})


def render_starter_set(
    question: str, expected_phrases: Sequence[str], answer: Answer | None
) -> str:
    """Return a set with one item that checks `expected_phrases`, or else a part of `answer`."""
    item: dict[str, Any] = {"id": STARTER_ITEM_ID, "question": question, "verified": False}
    if expected_phrases:
        comment = _PHRASE_ITEM_COMMENT
        item["expected"] = {"must_include": list(expected_phrases)}
    elif answer and (keywords := _extract_keywords(answer.text)):
        comment = _KEYWORD_ITEM_COMMENT
        # A pattern, because the judge's prompt would present phrases as required facts.
        item |= {"k": 3, "min_passes": 1, "expected": {"must_match": "(?i)" + "|".join(keywords)}}
    elif answer and answer.tool_calls:
        comment = _SMOKE_TEST_ITEM_COMMENT
        item["expected"] = {"tools": {"called": answer.tool_calls[0].name}}
    else:
        comment = _SMOKE_TEST_ITEM_COMMENT
        item["expected"] = {"must_match": r"\S"}
    return comment + dump_yaml({"items": [item]}) + _ITEM_EXAMPLE_COMMENT


def _extract_keywords(text: str) -> list[str]:
    """Return the first distinct keywords of `text`, since the start of an answer varies least."""
    text = text.replace(REDACTED, " ")
    keywords = _KEYWORD.findall(text) or _FALLBACK_KEYWORD.findall(text)
    return list(dict.fromkeys(keywords))[:_MAX_KEYWORDS]
