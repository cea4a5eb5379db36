"""Static lint rules for loaded sets."""

import re
from collections.abc import Iterator, Sequence

from pytest_golden.checks.consistency import find_contradictions
from pytest_golden.core.hashing import compute_digest
from pytest_golden.core.text import normalize_text
from pytest_golden.datasets.columns import get_columns
from pytest_golden.models.items import ONLY_NEGATIVE_WARNING, GoldenSet, Item
from pytest_golden.parsing.diagnostics import DiagnosticCollector, format_location
from pytest_golden.parsing.files import TABLE_SUFFIXES
from pytest_golden.parsing.table_reader import read_table
from pytest_golden.services.validation.findings import (
    LintCode,
    ValidationFinding,
    create_item_finding,
)

_LIST_SEPARATOR = re.compile("[,;] ")


def lint_sets(golden_sets: Sequence[GoldenSet]) -> Iterator[ValidationFinding]:
    """Yield the findings of the rules that also apply to partly loaded `golden_sets`."""
    items = [item for golden_set in golden_sets for item in golden_set.items]
    for item in items:
        yield from _lint_item(item)
    yield from _find_duplicate_questions(items)
    for golden_set in golden_sets:
        suffix = golden_set.path.suffix.lower()
        if suffix in TABLE_SUFFIXES:
            yield from _find_unsplit_phrase_lists(golden_set)
        if suffix == ".xlsx":
            yield from _find_unread_sheets(golden_set)


def find_sets_without_required_item(
    golden_sets: Sequence[GoldenSet],
) -> Iterator[ValidationFinding]:
    """Yield a warning for each of `golden_sets` in which no item has the tag `required`."""
    for golden_set in golden_sets:
        if not any(item.required for item in golden_set.items):
            message = "no item has the tag required; add it to items that must never fail"
            location = format_location(golden_set.path)
            yield ValidationFinding("warning", LintCode.NO_REQUIRED_ITEM, location, message)


def _lint_item(item: Item) -> Iterator[ValidationFinding]:
    for turn_number, expected in enumerate(item.expectations, 1):
        prefix = f"turn {turn_number}: " if item.turns else ""
        for message in find_contradictions(expected):
            yield create_item_finding(
                item, "error", LintCode.CONTRADICTORY_CHECKS, prefix + message
            )
    if item.has_only_negative_checks:
        yield create_item_finding(
            item, "warning", LintCode.ONLY_NEGATIVE_CHECKS, ONLY_NEGATIVE_WARNING
        )
    if item.is_judge_only and all(
        expected.check_keys <= {"rubric"} for expected in item.expectations
    ):
        message = "only a rubric, so the result depends on the judge; add a deterministic check"
        yield create_item_finding(item, "warning", LintCode.ONLY_RUBRIC, message)


def _find_duplicate_questions(items: Sequence[Item]) -> Iterator[ValidationFinding]:
    first_item_by_digest: dict[str, Item] = {}
    for item in items:
        inputs = [normalize_text(item.question), item.vars, item.surface, item.setup]
        first_item = first_item_by_digest.setdefault(compute_digest(inputs), item)
        if first_item is not item:
            location = format_location(first_item.path, first_item.line)
            message = f"repeats the question of {first_item.label} ({location})"
            yield create_item_finding(item, "warning", LintCode.DUPLICATE_QUESTION, message)


def _find_unsplit_phrase_lists(golden_set: GoldenSet) -> Iterator[ValidationFinding]:
    """Yield a warning for each `must_not_include` cell that looks like a list on one line.

    The same mistake in `must_include` fails the first run, but a forbidden phrase never would.
    """
    for item in golden_set.items:
        phrases = item.expected.must_not_include
        if len(phrases) == 1 and isinstance(phrases[0], str) and _LIST_SEPARATOR.search(phrases[0]):
            message = (
                f'must_not_include is the one phrase "{phrases[0]}"; '
                "for several, put each on its own line"
            )
            yield create_item_finding(item, "warning", LintCode.UNSPLIT_PHRASE_LIST, message)


def _find_unread_sheets(golden_set: GoldenSet) -> Iterator[ValidationFinding]:
    table = read_table(golden_set.path, DiagnosticCollector(), get_columns())
    location = format_location(golden_set.path)
    for sheet_name in table.unread_sheets:
        message = f"the sheet {sheet_name} is not read, because it has no table of items"
        yield ValidationFinding("warning", LintCode.UNREAD_SHEET, location, message)
