"""The checks under `contract`: source constraints, latency limits and cache status."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from pytest_golden.checks.base import CheckContext, CheckType, require_observation
from pytest_golden.checks.citations import is_source_cited
from pytest_golden.core.phrases import NormalizedText
from pytest_golden.core.text import format_count, format_truncated_list
from pytest_golden.core.urls import SourceUrl
from pytest_golden.models.aggregation import CONTRACT_PREFIX
from pytest_golden.models.answers import Answer
from pytest_golden.models.expectations import Contract, Expected
from pytest_golden.models.results import Check

_MAX_DISPLAYED_SOURCES = 5

# A source as the target reported it, and its parsed URL.
type _ParsedSource = tuple[str, SourceUrl]


class ContractCheck(CheckType):
    def check_answer(self, arguments: Expected, context: CheckContext) -> Iterator[Check]:
        contract = arguments.contract
        if not contract:
            return
        answer = context.answer
        if contract.has_source_constraints:
            sources = require_observation(answer.sources, "sources", "contract")
            yield from _check_sources(contract, sources, context.text)
        yield from _check_latencies(contract, answer, is_live=context.is_live)
        if contract.uncached:
            yield _check_uncached(answer, is_live=context.is_live)


def format_sources(sources: Sequence[str]) -> str:
    """Return a truncated list of `sources` for a check's reason, or "none"."""
    return format_truncated_list(sources, _MAX_DISPLAYED_SOURCES) or "none"


def _check_sources(
    contract: Contract, sources: Sequence[str], text: NormalizedText
) -> Iterator[Check]:
    parsed_sources = [(source, SourceUrl.from_string(source)) for source in sources]
    for required_source in contract.required_sources or ():
        matches = _find_matching_sources(SourceUrl.from_string(required_source), parsed_sources)
        if matches:
            reason = f"lists {matches[0]}"
        else:
            reason = f"missing the source {required_source} (listed: {format_sources(sources)})"
        yield _create_check("required_sources", bool(matches), reason)
    for forbidden_source in contract.forbidden_sources or ():
        forbidden_url = SourceUrl.from_string(forbidden_source)
        if matches := _find_matching_sources(forbidden_url, parsed_sources):
            passed, reason = False, f"lists the forbidden source {matches[0]}"
        elif is_source_cited(text, forbidden_url):
            passed, reason = False, f"cites the forbidden source {forbidden_source}"
        else:
            passed, reason = True, f"free of the source {forbidden_source}"
        yield _create_check("forbidden_sources", passed, reason)
    distinct_count, duplicates = _deduplicate_sources(parsed_sources)
    if duplicates:
        reason = f"repeats the source {format_truncated_list(duplicates, _MAX_DISPLAYED_SOURCES)}"
    else:
        reason = "repeats no source"
    yield _create_check("no_repeated_source", not duplicates, reason)
    if min_count := contract.min_unique_sources:
        formatted_count = format_count(distinct_count, "distinct source")
        reason = f"lists {formatted_count}, and the minimum is {min_count}"
        yield _create_check("min_unique_sources", distinct_count >= min_count, reason)


def _find_matching_sources(pattern: SourceUrl, sources: Sequence[_ParsedSource]) -> list[str]:
    return [source for source, url in sources if pattern.matches_source(url)]


def _deduplicate_sources(sources: Sequence[_ParsedSource]) -> tuple[int, list[str]]:
    """Return the number of distinct pages in `sources`, and the entries that repeat a page."""
    urls_by_last_segment: dict[tuple[str, ...], list[SourceUrl]] = defaultdict(list)
    duplicates = []
    for source, url in sources:
        candidate_urls = urls_by_last_segment[url.segments[-1:]]
        if any(map(url.is_same_page, candidate_urls)):
            duplicates.append(source)
        elif url.segments:  # a blank entry does not count as a source
            candidate_urls.append(url)
    return sum(map(len, urls_by_last_segment.values())), duplicates


def _check_latencies(contract: Contract, answer: Answer, *, is_live: bool) -> Iterator[Check]:
    limits = [
        ("max_latency_ms", contract.max_latency_ms, "latency_ms", "the complete answer"),
        ("max_first_token_ms", contract.max_first_token_ms, "first_text_ms", "the first text"),
    ]
    for key, limit_ms, observation_name, label in limits:
        if limit_ms is None:
            continue
        elapsed_ms = getattr(answer, observation_name)
        if elapsed_ms is None:
            yield _create_unmeasured_check(key, observation_name, is_live=is_live)
        else:
            reason = f"{label} took {elapsed_ms:.10g} ms, and the limit is {limit_ms:.10g} ms"
            yield _create_check(key, elapsed_ms <= limit_ms, reason)


def _check_uncached(answer: Answer, *, is_live: bool) -> Check:
    if answer.cached is None:
        return _create_unmeasured_check("uncached", "cached", is_live=is_live)
    reason = f"the answer {'came' if answer.cached else 'did not come'} from a cache"
    return _create_check("uncached", not answer.cached, reason)


def _create_check(key: str, passed: bool, reason: str) -> Check:
    return Check(name=CONTRACT_PREFIX + key, passed=passed, reason=reason)


def _create_unmeasured_check(key: str, observation_name: str, *, is_live: bool) -> Check:
    """Return an unmeasured check for a saved answer. Raises MeasurementError if `is_live`."""
    check_name = CONTRACT_PREFIX + key
    if is_live:
        require_observation(None, observation_name, check_name)
    reason = f"the saved answer does not contain {observation_name}"
    return Check(name=check_name, passed=False, measured=False, reason=reason)
