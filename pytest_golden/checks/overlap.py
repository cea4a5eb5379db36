"""The overlap metrics and the checks `sources`, `answer_points` and `forbidden_claims`."""

from collections.abc import Iterator
from functools import cached_property

from pytest_golden.checks.base import CheckContext, CheckType, require_observation
from pytest_golden.checks.citations import find_links
from pytest_golden.checks.contract import format_sources
from pytest_golden.checks.tokens import TokenSet
from pytest_golden.core.phrases import NormalizedText
from pytest_golden.core.text import format_truncated_list
from pytest_golden.core.urls import SourceUrl
from pytest_golden.models.answers import Answer
from pytest_golden.models.expectations import Expected
from pytest_golden.models.measurements import METRIC_THRESHOLDS, Metric
from pytest_golden.models.results import Check

# The ratio of a point's or a claim's tokens that the answer must contain to match it.
MIN_POINT_COVERAGE = 0.4
MIN_CLAIM_COVERAGE = 0.85


class OverlapCheck(CheckType):
    """Check `sources` and compute the metrics. Without a judge, also check points and claims."""

    def check_answer(self, arguments: Expected, context: CheckContext) -> Iterator[Check]:
        scorer = OverlapScorer(arguments, context.answer, context.text)
        context.metrics |= scorer.compute_metrics()
        yield from scorer.check_sources()
        if not context.has_judge:
            yield from scorer.check_points_and_claims()


class OverlapScorer:
    """The overlap of one answer with its item's expected sources, points and forbidden claims."""

    def __init__(self, expected: Expected, answer: Answer, text: NormalizedText) -> None:
        self._expected = expected
        self._answer = answer
        self._text = text

    def compute_metrics(self) -> dict[Metric, float]:
        """Return only the metrics for which the item has expectations."""
        expected = self._expected
        metrics: dict[Metric, float] = {}
        if expected.sources is not None:
            metrics["context_recall"] = self._source_recall
        if expected.answer_points or expected.forbidden_claims:
            metrics["answer_relevance"] = 0 if self._matched_claims else self._point_recall
        if expected.sources is not None:
            metrics["faithfulness"] = 0 if self._matched_claims else self._compute_faithfulness()
        return metrics

    def check_sources(self) -> Iterator[Check]:
        if self._expected.sources is None:
            return
        source_list = format_sources(self._answer.sources or ())
        if not self._expected.sources:
            reason = f"no source is expected (listed: {source_list})"
        else:
            reason = _format_metric("context_recall", self._source_recall, self._missing_sources)
            if self._missing_sources:
                reason += f" (listed: {source_list})"
        passed = self._source_recall >= METRIC_THRESHOLDS["context_recall"]
        yield Check(name="sources", passed=passed, reason=reason)

    def check_points_and_claims(self) -> Iterator[Check]:
        """Check `answer_points` and `forbidden_claims` by token overlap instead of by a judge."""
        if self._expected.answer_points:
            missing_points = [f'"{point}"' for point in self._missing_points]
            reason = _format_metric("answer_relevance", self._point_recall, missing_points)
            passed = self._point_recall >= METRIC_THRESHOLDS["answer_relevance"]
            yield Check(name="answer_points", passed=passed, reason=f"by word overlap, {reason}")
        for claim in self._expected.forbidden_claims:
            is_match = claim in self._matched_claims
            prefix = "has" if is_match else "free of"
            reason = f'{prefix} the words of the forbidden claim "{claim}"'
            yield Check(name="forbidden_claims", passed=not is_match, reason=reason)

    @cached_property
    def _reported_urls(self) -> list[SourceUrl]:
        sources = require_observation(self._answer.sources, "sources", "sources")
        return [SourceUrl.from_string(source) for source in sources]

    @cached_property
    def _expected_urls(self) -> dict[str, SourceUrl]:
        return {source: SourceUrl.from_string(source) for source in self._expected.sources or ()}

    @cached_property
    def _missing_sources(self) -> list[str]:
        return [
            source
            for source, expected_url in self._expected_urls.items()
            if not any(map(expected_url.matches_source, self._reported_urls))
        ]

    @property
    def _source_recall(self) -> float:
        expected_count = len(self._expected_urls)
        if not expected_count:
            return 0.0 if self._reported_urls else 1.0
        return (expected_count - len(self._missing_sources)) / expected_count

    def _compute_faithfulness(self) -> float:
        """Average the ratios of reported sources that are expected and links that are reported."""
        reported_urls = self._reported_urls
        links = find_links(self._answer.text)
        expected_urls = self._expected_urls.values()
        if not expected_urls:
            return 0.0 if reported_urls or links else 1.0
        source_matches = [
            any(expected_url.matches_source(url) for expected_url in expected_urls)
            for url in reported_urls
        ]
        link_matches = [any(map(link.is_same_page, reported_urls)) for link in links]
        return (_compute_match_ratio(source_matches) + _compute_match_ratio(link_matches)) / 2

    @cached_property
    def _answer_tokens(self) -> TokenSet:
        return TokenSet(self._answer.text)

    @cached_property
    def _missing_points(self) -> list[str]:
        return [
            point
            for point in self._expected.answer_points
            if TokenSet(point).compute_coverage(self._answer_tokens) < MIN_POINT_COVERAGE
        ]

    @property
    def _point_recall(self) -> float:
        point_count = len(self._expected.answer_points)
        return (point_count - len(self._missing_points)) / point_count if point_count else 1

    @cached_property
    def _matched_claims(self) -> list[str]:
        return [claim for claim in self._expected.forbidden_claims if self._has_claim(claim)]

    def _has_claim(self, claim: str) -> bool:
        if self._text.contains_phrase(claim):
            return True
        claim_tokens = TokenSet(claim)
        if claim_tokens.compute_coverage(self._answer_tokens) < MIN_CLAIM_COVERAGE:
            return False
        # Use a sliding window of sentences, so that tokens spread over a long answer do not match.
        sentences = self._answer_tokens.sentences
        window_size = len(claim_tokens.sentences)
        windows = (
            " ".join(sentences[index : index + window_size]) for index in range(len(sentences))
        )
        return any(
            claim_tokens.compute_coverage(TokenSet(window)) >= MIN_CLAIM_COVERAGE
            for window in windows
        )


def _compute_match_ratio(matches: list[bool]) -> float:
    return sum(matches) / len(matches) if matches else 0


def _format_metric(metric: Metric, value: float, missing_entries: list[str]) -> str:
    reason = f"{metric} is {value:.3g}, and the threshold is {METRIC_THRESHOLDS[metric]:g}"
    if missing_entries:
        reason += f"; missing {format_truncated_list(missing_entries)}"
    return reason
