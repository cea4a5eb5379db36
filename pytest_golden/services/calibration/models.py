"""Human-labelled answers, the graders' verdicts on them, and agreement statistics."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from pytest_golden.core.statistics import ConfusionMatrix
from pytest_golden.models.items import Item
from pytest_golden.models.results import Judgement


@dataclass(frozen=True)
class LabelledAnswer:
    """One row of a labels file."""

    line: int
    item: Item
    answer: str
    is_correct: bool
    # Set only if `item` is not from a set. The phrase check then passes if any of them occurs.
    references: tuple[str, ...] = ()


@dataclass(frozen=True)
class GradedAnswer:
    """A row with each grader's verdict, which is None if the grader does not apply or raised."""

    row: LabelledAnswer
    phrase_verdict: bool | None = None
    judgement: Judgement | None = None
    judge_verdict: bool | None = None
    # The judge and the item's text checks combined, as in a run.
    combined_verdict: bool | None = None
    error_message: str | None = None


@dataclass(frozen=True)
class Calibration:
    """Agreement of each grader with the labels, over the answers on which it gave a verdict."""

    answers: Sequence[GradedAnswer]
    threshold: float

    @cached_property
    def judge_matrix(self) -> ConfusionMatrix:
        return self._build_matrix(lambda answer: answer.judge_verdict)

    @cached_property
    def phrase_matrix(self) -> ConfusionMatrix:
        return self._build_matrix(lambda answer: answer.phrase_verdict)

    @cached_property
    def combined_matrix(self) -> ConfusionMatrix:
        return self._build_matrix(lambda answer: answer.combined_verdict)

    @cached_property
    def answers_with_errors(self) -> list[GradedAnswer]:
        return [answer for answer in self.answers if answer.error_message is not None]

    @cached_property
    def gated_kappa(self) -> float | None:
        """Return the judge's kappa with errors as disagreements, so that no error can raise it."""
        if not self.judge_matrix.has_both_labels:
            return None
        error_matrix = ConfusionMatrix.from_pairs(
            (answer.row.is_correct, not answer.row.is_correct)
            for answer in self.answers_with_errors
        )
        worst_case_matrix = ConfusionMatrix(
            *map(sum, zip(self.judge_matrix, error_matrix, strict=True))
        )
        return min(self.judge_matrix.kappa, worst_case_matrix.kappa)

    @cached_property
    def disagreements(self) -> list[GradedAnswer]:
        """Return the answers whose verdict contradicts their label, the most severe first."""
        contradicted_answers = (
            answer for answer in self.answers if answer.judge_verdict is (not answer.row.is_correct)
        )
        return sorted(contradicted_answers, key=_rank_disagreement)

    def find_best_threshold(self) -> tuple[float, ConfusionMatrix]:
        """Return the threshold with the highest kappa, and its matrix.

        A tie goes to the threshold nearest to `self.threshold`.
        """
        correct_scores = self._collect_passing_scores(is_correct=True)
        incorrect_scores = self._collect_passing_scores(is_correct=False)

        def build_threshold_matrix(threshold: float) -> ConfusionMatrix:
            true_positives = len(correct_scores) - bisect_left(correct_scores, threshold)
            false_positives = len(incorrect_scores) - bisect_left(incorrect_scores, threshold)
            return ConfusionMatrix(
                true_positives,
                self.judge_matrix.positive_count - true_positives,
                false_positives,
                self.judge_matrix.negative_count - false_positives,
            )

        def rank_threshold(threshold: float) -> tuple[float, float]:
            return build_threshold_matrix(threshold).kappa, -abs(threshold - self.threshold)

        candidates = sorted({self.threshold, *correct_scores, *incorrect_scores})
        best_threshold = max(candidates, key=rank_threshold)
        return best_threshold, build_threshold_matrix(best_threshold)

    def _build_matrix(self, get_verdict: Callable[[GradedAnswer], bool | None]) -> ConfusionMatrix:
        return ConfusionMatrix.from_pairs(
            (answer.row.is_correct, verdict)
            for answer in self.answers
            if (verdict := get_verdict(answer)) is not None
        )

    def _collect_passing_scores(self, *, is_correct: bool) -> list[float]:
        """Return the sorted correctness scores of passed answers with the label `is_correct`.

        No threshold passes an answer that the judge itself has failed.
        """
        return sorted(
            answer.judgement.correctness
            for answer in self.answers
            if answer.judgement and answer.judgement.passed and answer.row.is_correct is is_correct
        )


def _rank_disagreement(answer: GradedAnswer) -> tuple[bool, float]:
    """Return a sort key: false positives first, since they pass a build; then by confidence."""
    correctness = answer.judgement.correctness if answer.judgement else 0
    return answer.row.is_correct, correctness if answer.row.is_correct else -correctness
