"""The JSON and text output of `goldeneval calibrate`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from pytest_golden.core.redaction import RedactFunction
from pytest_golden.core.statistics import ConfusionMatrix
from pytest_golden.core.text import format_count, format_table, format_truncated_list, truncate_line
from pytest_golden.services.calibration.models import Calibration, GradedAnswer

# Both map a JSON key to its title in the table.
_GRADER_TITLES = {"judge": "judge", "phrases": "phrases alone", "together": "both, as in a run"}
_STATISTIC_TITLES = {
    "agreement": "agreement",
    "kappa": "kappa",
    "wrong_passed": "wrong passed",
    "right_failed": "right failed",
}
_MAX_DISAGREEMENTS_PER_LABEL = 5
_MAX_ERROR_MESSAGES = 3
_MAX_TEXT_CHARACTERS = 160
_MAX_ERROR_CHARACTERS = 320


def calibration_to_dict(calibration: Calibration, redact: RedactFunction) -> dict[str, Any]:
    """Return `calibration` as in `calibrate --json`, with `redact` applied to each text."""
    return {
        "answers": len(calibration.answers),
        "right": sum(answer.row.is_correct for answer in calibration.answers),
        "judge": _serialize_matrix(calibration.judge_matrix),
        "phrases": _serialize_matrix(calibration.phrase_matrix),
        "together": _serialize_matrix(calibration.combined_matrix),
        "threshold": calibration.threshold,
        "best_threshold": _serialize_best_threshold(calibration),
        "errors": [
            {"line": answer.row.line, "error": redact(answer.error_message or "")}
            for answer in calibration.answers_with_errors
        ],
        "disagreements": [
            _serialize_disagreement(answer, redact) for answer in calibration.disagreements
        ],
    }


def format_calibration(data: dict[str, Any]) -> Iterator[str]:
    """Yield the lines of text for `data`, a result of `calibration_to_dict`."""
    yield from _format_disagreements(data["disagreements"])
    incorrect_count = data["answers"] - data["right"]
    yield (
        f"{format_count(data['answers'], 'labelled answer')}: "
        f"{data['right']} right, {incorrect_count} wrong"
    )
    rows = [_format_row(title, data[key]) for key, title in _GRADER_TITLES.items() if data[key]]
    if rows:
        yield from format_table([["", "answers", *_STATISTIC_TITLES.values()], *rows])
        yield "The ranges are 95% intervals."
    if data["best_threshold"]:
        yield _format_best_threshold(data["best_threshold"], data["threshold"])
    if data["errors"]:
        yield from _format_errors(data["errors"])


def _serialize_matrix(matrix: ConfusionMatrix) -> dict[str, Any] | None:
    if not matrix.has_both_labels:
        return None
    counts = {
        "right_and_passed": matrix.true_positives,
        "right_but_failed": matrix.false_negatives,
        "wrong_but_passed": matrix.false_positives,
        "wrong_and_failed": matrix.true_negatives,
    }
    estimates = {
        key: {"value": estimate.value, "low": estimate.low, "high": estimate.high}
        for key, estimate in matrix.compute_estimates().items()
    }
    return {"answers": sum(matrix), "counts": counts, **estimates}


def _serialize_best_threshold(calibration: Calibration) -> dict[str, float] | None:
    if not calibration.judge_matrix.has_both_labels:
        return None
    threshold, matrix = calibration.find_best_threshold()
    return {
        "threshold": threshold,
        "kappa": matrix.kappa,
        "wrong_passed": matrix.false_positive_rate,
    }


def _serialize_disagreement(answer: GradedAnswer, redact: RedactFunction) -> dict[str, Any]:
    assert answer.judgement, "a disagreement has a judgement"
    return {
        "line": answer.row.line,
        "right": answer.row.is_correct,
        "question": redact(answer.row.item.question),
        "answer": redact(answer.row.answer),
        "correctness": answer.judgement.correctness,
        "reason": redact(answer.judgement.reason),
    }


def _format_disagreements(disagreements: Sequence[dict[str, Any]]) -> Iterator[str]:
    for is_correct, verb, noun in (
        (False, "passed", "wrong answer"),
        (True, "failed", "right answer"),
    ):
        entries = [entry for entry in disagreements if entry["right"] is is_correct]
        if not entries:
            continue
        heading = f"The judge {verb} {format_count(len(entries), noun)}"
        if len(entries) > _MAX_DISAGREEMENTS_PER_LABEL:
            heading += f"; the worst {_MAX_DISAGREEMENTS_PER_LABEL}"
        yield f"{heading}:"
        for entry in entries[:_MAX_DISAGREEMENTS_PER_LABEL]:
            question = truncate_line(entry["question"], _MAX_TEXT_CHARACTERS)
            reason = truncate_line(entry["reason"], _MAX_TEXT_CHARACTERS)
            yield f"  line {entry['line']}: {question}"
            yield f"    answer: {truncate_line(entry['answer'], _MAX_TEXT_CHARACTERS)}"
            yield f"    judge ({entry['correctness']:g}): {reason}"
        yield ""


def _format_row(title: str, statistics: dict[str, Any]) -> list[str]:
    cells = [_format_estimate(key, statistics[key]) for key in _STATISTIC_TITLES]
    return [title, str(statistics["answers"]), *cells]


def _format_estimate(key: str, estimate: dict[str, float]) -> str:
    value, low, high = estimate["value"], estimate["low"], estimate["high"]
    if key == "kappa":
        return f"{value:.2f} ({low:.2f} to {high:.2f})"
    return f"{value:.1%} ({100 * low:.0f} to {100 * high:.0f})"


def _format_best_threshold(optimum: dict[str, float], current_threshold: float) -> str:
    if optimum["threshold"] == current_threshold:
        return f"best threshold: {current_threshold:g}, the one in use"
    return (
        f"best threshold on these answers: {optimum['threshold']:g}, with kappa "
        f"{optimum['kappa']:.2f} and {optimum['wrong_passed']:.1%} of wrong answers passed "
        f"(judge.threshold is {current_threshold:g})"
    )


def _format_errors(errors: Sequence[dict[str, Any]]) -> Iterator[str]:
    line_numbers = format_truncated_list([str(error["line"]) for error in errors])
    yield (
        f"{format_count(len(errors), 'error')}, "
        f"excluded from the judge's statistics (line {line_numbers}):"
    )
    message_counts = Counter(
        truncate_line(error["error"], _MAX_ERROR_CHARACTERS) for error in errors
    )
    for message, count in message_counts.most_common(_MAX_ERROR_MESSAGES):
        yield f"  {count} x {message}"
