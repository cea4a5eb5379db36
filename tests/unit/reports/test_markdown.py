"""Escaping and truncation of the Markdown summary."""

from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from pytest_golden.models.results import Outcome
from pytest_golden.models.runs import Decision, Finding, Report, Run, Verdict
from pytest_golden.reports.markdown import render_markdown
from pytest_golden.reports.views import RunView
from tests.support.dashboard import INJECTION_PAYLOAD
from tests.unit.assertions import assert_terms

MARKUP_FRAGMENTS = [
    *"`*_~[]()<>|\\#@!&-+=\n\r ",
    "``",
    "1.",
    "2)",
    "a",
    "www.a.invalid",
    "</details>",
    INJECTION_PAYLOAD,
]


def render_summary(text, reason_count=1):
    text_fields = dict.fromkeys(("reason", "question_preview", "answer_preview"), text)
    outcomes = tuple(
        Outcome(
            set_name="s",
            item_id="i",
            label=text,
            fingerprint="",
            status="failed",
            domain=f"{index}{text}",
            **text_fields,
        )
        for index in range(2 * reason_count)
    )
    decision = Decision(notes=(text,), changes={"new": (text,)}).copy_with_findings(
        [Finding(verdict=Verdict.UNABLE, reason=text)] * reason_count
    )
    run = Run(run_id="r", run_at=datetime.now(UTC), project="p", label=text)
    return "".join(
        render_markdown(RunView(Report(run=run, decision=decision, outcomes=outcomes), 0))
    )


def parse_markup_types(summary):
    """Return the markup token types, and assert that no plain text can be autolinked."""
    block_tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(summary)
    inline_tokens = [token for block in block_tokens for token in block.children or ()]
    plain_text = "".join(token.content for token in inline_tokens if token.type == "text")
    assert not {"@", "#", "/"} & set(plain_text.replace("0/1", ""))
    return [
        token.type
        for token in (*block_tokens, *inline_tokens)
        if token.type not in ("text", "code_inline")
    ]


@pytest.mark.slow
@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(st.lists(st.sampled_from(MARKUP_FRAGMENTS), min_size=1).map("".join).filter(str.strip))
def test_user_text_is_not_rendered_as_markdown(text):
    assert parse_markup_types(render_summary(text)) == parse_markup_types(render_summary("plain"))


def test_summary_is_truncated_to_comment_size_limit():
    summary = render_summary("😀" * 1000, reason_count=100)
    assert len(summary.encode()) < 65_536
    assert summary.endswith("\n")
    assert_terms(summary.splitlines()[-1], "truncated")
