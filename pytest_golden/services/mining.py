"""`goldeneval mine`: draft items from the failures in production logs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pytest_golden.core.errors import ErrorCode, InputError
from pytest_golden.core.hashing import compute_digest
from pytest_golden.core.output import CommandOutput
from pytest_golden.core.redaction import redact_pii
from pytest_golden.core.text import format_count, normalize_text
from pytest_golden.datasets.dialects import convert_to_native_format
from pytest_golden.datasets.discovery import read_set_files
from pytest_golden.parsing.diagnostics import DiagnosticCollector
from pytest_golden.parsing.yaml_writer import dump_yaml
from pytest_golden.services.log_reader import LogReader
from pytest_golden.services.project import ProjectContext
from pytest_golden.services.set_loading import DEFAULT_SET_DIRECTORY

_HEADER_COMMENT = (
    "# Drafts. Each loads once its `expected` has a check. Names are not redacted: review them."
)


def mine_logs(
    project: ProjectContext,
    log_paths: Sequence[Path],
    *,
    record_filter: str,
    question_query: str,
    set_paths: Sequence[Path],
    max_drafts: int,
    output_path: Path | None,
) -> CommandOutput:
    """Draft items for the most frequent questions in `log_paths` that are not in `set_paths`.

    The drafts are written to the new file `output_path`, or returned as text if it is None.
    """
    if output_path and output_path.exists():
        message = f"--out {output_path} already exists and is never overwritten; specify a new file"
        raise InputError(message, ErrorCode.DUPLICATE)

    def redact_question(question: str) -> str:
        return redact_pii(project.redactor(question))

    reader = LogReader(record_filter, question_query)
    existing_keys = {
        _compute_dedup_key(redact_question(question))
        for question in _read_set_questions(project.root, set_paths)
    }
    question_counts = Counter(
        question for path in log_paths for question in reader.read_questions(path)
    )
    _validate_log_counts(reader, question_query)
    variants_by_key: dict[str, Counter[str]] = {}
    for question, count in question_counts.items():
        variant = redact_question(question)
        variants_by_key.setdefault(_compute_dedup_key(variant), Counter())[variant] += count
    new_keys = [key for key in variants_by_key if key not in existing_keys]
    new_keys.sort(key=lambda key: -variants_by_key[key].total())
    drafts = [_create_draft(key, variants_by_key[key]) for key in new_keys[:max_drafts]]
    data = {
        "records": reader.record_count,
        "picked": reader.matched_record_count,
        "without_a_question": reader.missing_question_count,
        "other_lines": reader.invalid_line_count,
        "already_in_a_set": len(variants_by_key) - len(new_keys),
        "over_the_limit": len(new_keys) - len(drafts),
        "drafts": drafts,
    }
    summary = list(_format_summary(reader, data))
    return CommandOutput(_write_drafts(drafts, summary, output_path), data)


def _compute_dedup_key(question: str) -> str:
    """Return `question` normalized and without leading or trailing punctuation."""
    return normalize_text(question).strip(" .?!¿¡。؟")


def _read_set_questions(root: Path, set_paths: Sequence[Path]) -> Iterator[str]:
    """Yield the questions in `set_paths`, or in the default directory if it is empty."""
    paths = [path.absolute() for path in set_paths]
    default_directory = root / DEFAULT_SET_DIRECTORY
    if not paths and any(default_directory.glob("*")):
        paths = [default_directory]
    diagnostics = DiagnosticCollector()
    # The content is not validated, because earlier drafts have no checks and would not load.
    for path, content in read_set_files(paths, diagnostics):
        yield from _find_questions(convert_to_native_format(content, path, DiagnosticCollector()))
    try:
        diagnostics.raise_on_errors()
    except InputError as error:
        message = f"a set cannot be read, so its questions are unknown:\n{error}"
        raise InputError(message, error.code) from None


def _find_questions(content: object) -> Iterator[str]:
    if isinstance(content, list):
        for element in content:
            yield from _find_questions(element)
    elif isinstance(content, dict):
        if isinstance(question := content.get("question"), str):
            yield question
        yield from _find_questions([content.get("items"), content.get("turns")])


def _validate_log_counts(reader: LogReader, question_query: str) -> None:
    """Raise `InputError` if the counters of `reader` indicate a wrong file format or query."""
    matched_count = reader.matched_record_count
    invalid_count = reader.invalid_line_count
    if invalid_count and not matched_count and invalid_count >= reader.record_count:
        message = f"{reader.first_invalid_location}: this is not JSON Lines (one record per line)"
        raise InputError(message, ErrorCode.UNSUPPORTED_FORMAT)
    if matched_count and matched_count == reader.missing_question_count:
        message = f"no record has text at {question_query}; specify its path with --question"
        raise InputError(message, ErrorCode.MISSING_VALUE)


def _create_draft(dedup_key: str, variant_counts: Counter[str]) -> dict[str, Any]:
    """Return an element of `drafts` in `mine --json`, with the most frequent variant."""
    return {
        "id": f"mined-{compute_digest(dedup_key)[:10]}",
        "question": variant_counts.most_common(1)[0][0],
        "count": variant_counts.total(),
    }


def _write_drafts(
    drafts: list[dict[str, Any]], summary: list[str], output_path: Path | None
) -> list[str]:
    """Write `drafts` to `output_path` and return the lines to print.

    If `output_path` is None, the lines are a YAML document with `summary` as comments.
    """
    content = f"{_HEADER_COMMENT}\n{''.join(map(_format_draft, drafts))}"
    if not output_path:
        comments = [f"# {line}" for line in summary]
        return [*comments, content] if drafts else comments
    if not drafts:
        return [*summary, "Nothing was written."]
    output_path.parent.mkdir(parents=True, exist_ok=True)
    with output_path.open("x", encoding="utf-8") as file:
        file.write(content)
    return [*summary, f"Wrote {output_path}."]


def _format_draft(draft: dict[str, Any]) -> str:
    item = {"id": draft["id"], "question": draft["question"], "verified": False, "expected": {}}
    return f"\n# logged {format_count(draft['count'], 'time')}\n{dump_yaml([item])}"


def _format_summary(reader: LogReader, data: dict[str, Any]) -> Iterator[str]:
    matched_records = (
        f"{reader.matched_record_count} of {format_count(reader.record_count, 'record')}"
    )
    yield f"{format_count(len(data['drafts']), 'draft')} from {matched_records}."
    if existing_count := data["already_in_a_set"]:
        yield f"Skipped: {format_count(existing_count, 'question')} already in a set."
    if excess_count := data["over_the_limit"]:
        yield f"Skipped: {format_count(excess_count, 'rarer question')}, over --limit."
    if reader.missing_question_count:
        yield f"Skipped: {format_count(reader.missing_question_count, 'record')} with no question."
    if reader.invalid_line_count:
        invalid_lines = format_count(reader.invalid_line_count, "line")
        yield f"Not JSON: {invalid_lines}, the first at {reader.first_invalid_location}."
