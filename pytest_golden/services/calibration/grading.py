"""`goldeneval calibrate`: grading of human-labelled answers, and the `--min-kappa` gate."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

from pytest_golden.checks.text import TEXT_CHECK_KEYS, check_text
from pytest_golden.config.options import OptionValues
from pytest_golden.core.errors import ErrorCode, InputError, MeasurementError
from pytest_golden.core.output import CommandOutput
from pytest_golden.core.phrases import NormalizedText
from pytest_golden.core.text import format_count, format_truncated_list
from pytest_golden.judges.base import judgement_to_check
from pytest_golden.models.answers import Answer
from pytest_golden.parsing.diagnostics import DiagnosticError, format_location
from pytest_golden.services.calibration.labels import LabelsReader
from pytest_golden.services.calibration.models import Calibration, GradedAnswer, LabelledAnswer
from pytest_golden.services.calibration.output import calibration_to_dict, format_calibration
from pytest_golden.services.judging import GradingResult, JudgeSession
from pytest_golden.services.project import ProjectContext
from pytest_golden.services.set_loading import load_project_sets

# Takes the number of steps; the context manager yields a function to call after each step.
type ProgressTracker = Callable[[int], AbstractContextManager[Callable[[], object]]]


def calibrate_judge(
    project: ProjectContext,
    labels_path: Path,
    *,
    column_mappings: Sequence[str],
    references_path: Path | None,
    set_paths: Sequence[Path],
    min_kappa: float | None,
    overrides: OptionValues,
    track_progress: ProgressTracker,
) -> CommandOutput:
    """Grade the answers in `labels_path`, and return each grader's agreement with the labels.

    The command fails if agreement cannot be measured or the judge's kappa is below `min_kappa`.
    """
    session = JudgeSession(project, overrides)
    if session.is_disabled and min_kappa is not None:
        message = f"--min-kappa={min_kappa:g} requires a judge, but the judge is disabled"
        raise InputError(message, ErrorCode.INVALID_VALUE)
    golden_sets, diagnostics = load_project_sets(project, [path.absolute() for path in set_paths])
    if diagnostics:
        raise DiagnosticError(diagnostics)
    items = [item for golden_set in golden_sets for item in golden_set.items]
    reader = LabelsReader(labels_path, column_mappings, references_path, items)
    answers = [_grade_with_phrases(row, labels_path) for row in reader.read_answers()]
    if not session.is_disabled:
        answers = _grade_with_judge(answers, session, track_progress)
    calibration = Calibration(answers, session.settings.threshold)
    data = calibration_to_dict(calibration, session.redactor)
    lines = list(format_calibration(data))
    if reader.unlabelled_lines:
        skipped_rows = format_count(len(reader.unlabelled_lines), "row")
        line_numbers = format_truncated_list([str(line) for line in reader.unlabelled_lines])
        lines.append(f"Skipped {skipped_rows} with no label (line {line_numbers}).")
    is_ok, conclusion = _evaluate_calibration(calibration, session, min_kappa)
    if conclusion:
        lines.append(conclusion)
    data |= {
        "unlabelled": reader.unlabelled_lines,
        "gated_kappa": calibration.gated_kappa,
        "ok": is_ok,
    }
    return CommandOutput(lines, data, has_failed=not is_ok)


def _grade_with_phrases(row: LabelledAnswer, labels_path: Path) -> GradedAnswer:
    text = NormalizedText(row.answer)
    if row.references:
        return GradedAnswer(row, phrase_verdict=any(map(text.contains_phrase, row.references)))
    expected = row.item.expected
    try:
        has_passed = all(check.passed for check in check_text(expected, Answer(row.answer), text))
    except MeasurementError as error:
        message = f"{format_location(labels_path, row.line)}: {error}"
        raise InputError(message, error.code) from None
    has_text_checks = bool(expected.check_keys & TEXT_CHECK_KEYS)
    return GradedAnswer(row, phrase_verdict=has_passed if has_text_checks else None)


def _grade_with_judge(
    answers: list[GradedAnswer], session: JudgeSession, track_progress: ProgressTracker
) -> list[GradedAnswer]:
    """Return `answers` with their judge verdicts and combined verdicts added."""
    judged_rows = [answer.row for answer in answers if answer.row.item.is_judged]
    cases = [(row.item, Answer(row.answer)) for row in judged_rows]
    with track_progress(len(cases)) as advance_progress:
        results = iter(session.grade_answers(cases, advance_progress))
    return [
        _apply_judge_result(answer, next(results), session.settings.threshold)
        if answer.row.item.is_judged
        else replace(answer, combined_verdict=answer.phrase_verdict)
        for answer in answers
    ]


def _apply_judge_result(
    answer: GradedAnswer, result: GradingResult, threshold: float
) -> GradedAnswer:
    if isinstance(result, MeasurementError):
        return replace(answer, error_message=str(result))
    judge_verdict = judgement_to_check(result, threshold).passed
    # A run does not search for a reference, so for such a row this would equal the judge verdict.
    combined_verdict = None
    if not answer.row.references:
        combined_verdict = judge_verdict and answer.phrase_verdict is not False
    return replace(
        answer, judgement=result, judge_verdict=judge_verdict, combined_verdict=combined_verdict
    )


def _evaluate_calibration(
    calibration: Calibration, session: JudgeSession, min_kappa: float | None
) -> tuple[bool, str | None]:
    """Return whether the command succeeds, and the line of output that says why, if any."""
    if session.is_disabled:
        message = "Nothing was judged: the judge is disabled."
        if calibration.phrase_matrix.has_both_labels:
            return True, message
        return False, f"{message} The items have too few phrases to measure."
    if reason := session.circuit_open_reason:
        return False, f"calibration: unable (stopped calling the judge: {reason})"
    kappa = calibration.gated_kappa
    if kappa is None:
        return False, "calibration: unable (no verdicts on both right and wrong answers)"
    if min_kappa is None:
        return True, None
    subject = f"the judge's kappa {kappa:.3f}"
    if calibration.answers_with_errors:
        subject += ", with each error as a disagreement,"
    if kappa >= min_kappa:
        return True, f"calibration: ok ({subject} reaches {min_kappa:g})"
    return False, f"calibration: below-floor ({subject} is below {min_kappa:g})"
