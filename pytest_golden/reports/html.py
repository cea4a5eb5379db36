"""The self-contained HTML report format, and the Jinja environment shared with the dashboard."""

import base64
import hashlib
import json
from collections.abc import Iterator
from datetime import datetime
from functools import cache
from importlib.resources import files
from itertools import pairwise

import jinja2
from markupsafe import Markup

from pytest_golden.core.text import escape_controls, format_count, format_truncated_list
from pytest_golden.models.answers import split_turns
from pytest_golden.reports.base import ReportFormat, ResultLoader
from pytest_golden.reports.measurements import format_measurements
from pytest_golden.reports.notices import NoticeCode, build_notices
from pytest_golden.reports.terminal import format_status
from pytest_golden.reports.trend import TrendChart
from pytest_golden.reports.views import EXAMPLE_SET_NOTICE, RunView
from pytest_golden.reports.word_diff import diff_previews, diff_words


class HtmlFormat(ReportFormat):
    suffixes = (".html", ".htm")
    needs_history = True

    def render_report(self, view: RunView, load_result: ResultLoader) -> Iterator[str]:
        # A generator, so that only one item's answers are in memory at a time.
        items = (view.build_item_view(load_result(outcome.key)) for outcome in view.outcomes)
        template = get_template_environment().get_template("report.html")
        return template.generate(view=view, items=items)


@cache
def get_template_environment(*packages: str) -> jinja2.Environment:
    """Return an environment that loads the templates of `packages`, then the shared ones."""
    loaders = [jinja2.PackageLoader(package) for package in (*packages, __package__)]
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        finalize=_escape_unprintable_text,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    stylesheet = _read_asset("style.css")
    script = _read_asset("filter.js")
    environment.globals |= {
        "build_notices": build_notices,
        "diff_previews": diff_previews,
        "diff_words": diff_words,
        "format_count": format_count,
        "format_measurements": format_measurements,
        "format_status": format_status,
        "format_truncated_list": format_truncated_list,
        "pairwise": pairwise,
        "split_turns": split_turns,
        "NoticeCode": NoticeCode,
        "TrendChart": TrendChart,
        "EXAMPLE_SET_NOTICE": EXAMPLE_SET_NOTICE,
        "STYLESHEET": Markup(stylesheet),
        "SCRIPT": Markup(script),
        "CONTENT_SECURITY_POLICY": _build_content_security_policy(stylesheet, script),
    }
    environment.filters |= {
        "format_percent": _format_percent,
        "format_timestamp": _format_timestamp,
        "format_json": _format_json,
    }
    return environment


def _read_asset(file_name: str) -> str:
    return files(__package__).joinpath("templates", file_name).read_text("utf-8")


def _build_content_security_policy(stylesheet: str, script: str) -> str:
    """Return a policy under which injected markup can neither run code nor load a resource."""
    return (
        f"default-src 'none'; style-src {_compute_hash_source(stylesheet)}; "
        f"script-src {_compute_hash_source(script)}; "
        "img-src data:; base-uri 'none'; form-action 'self'"
    )


def _compute_hash_source(text: str) -> str:
    digest = hashlib.sha256(text.encode()).digest()
    return f"'sha256-{base64.b64encode(digest).decode()}'"


def _escape_unprintable_text(value: object) -> object:
    if type(value) is str and not value.isprintable():
        return escape_controls(value.replace("\r\n", "\n"))
    return value


def _format_percent(ratio: float) -> str:
    return f"{ratio:.1%}".replace(".0%", "%")


def _format_timestamp(timestamp: datetime) -> str:
    return f"{timestamp:%Y-%m-%d %H:%M} UTC"


def _format_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
