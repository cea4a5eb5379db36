"""Gate a deploy on whether a chatbot's answers got worse.

pytest imports this package in every run, so the public names load on first use.
"""

lazy from pytest_golden.checks.base import CheckContext, CheckType
lazy from pytest_golden.config.endpoints import JudgeSettings, TargetSettings
lazy from pytest_golden.gate.base import GateInput, GateRule
lazy from pytest_golden.judges.base import JudgeContext, JudgeKind
lazy from pytest_golden.models.answers import Answer, Request, ToolCall
lazy from pytest_golden.models.items import Item
lazy from pytest_golden.models.results import Check, Judgement, Result
lazy from pytest_golden.models.runs import Finding, Report, Verdict
lazy from pytest_golden.reports.base import ReportFormat
lazy from pytest_golden.reports.views import RunView
lazy from pytest_golden.targets.base import TargetContext, TargetKind

__all__ = [
    "Answer",
    "Check",
    "CheckContext",
    "CheckType",
    "Finding",
    "GateInput",
    "GateRule",
    "Item",
    "JudgeContext",
    "JudgeKind",
    "JudgeSettings",
    "Judgement",
    "Report",
    "ReportFormat",
    "Request",
    "Result",
    "RunView",
    "TargetContext",
    "TargetKind",
    "TargetSettings",
    "ToolCall",
    "Verdict",
]
