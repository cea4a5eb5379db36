"""Per-item measurements other than pass or fail: metrics, latency, usage and caching."""

from typing import Literal

from pydantic import Field

from pytest_golden.models.base import Model

Metric = Literal["context_recall", "answer_relevance", "faithfulness"]
ContractStatus = Literal["passed", "failed", "unmeasured"]

METRIC_THRESHOLDS: dict[Metric, float] = {
    "context_recall": 0.7,
    "answer_relevance": 0.75,
    "faithfulness": 0.8,
}
METRIC_DESCRIPTIONS: dict[Metric, str] = {
    "context_recall": "fraction of the expected sources that the target listed; "
    "an overlap of URLs, not model-graded",
    "answer_relevance": "fraction of the answer points whose words are in the answer; "
    "an overlap of words, not model-graded",
    "faithfulness": "whether listed sources were expected and links lead to them; "
    "an overlap of URLs that checks no claim, not model-graded",
}


class Measurements(Model):
    """Aggregates over the scheduled attempts. A value is None if the target omits it."""

    metrics: dict[Metric, float] = Field(default_factory=dict)
    first_text_ms: float | None = None
    latency_ms: float | None = None
    # Summed over all attempts, including reruns.
    usage: dict[str, int] = Field(default_factory=dict)
    # True if any answer was cached, and False only if every answer reported a cache miss.
    cached: bool | None = None
    # None for an item without a contract.
    contract: ContractStatus | None = None
    # The names of the checks that could not be evaluated on a saved answer.
    unmeasured: tuple[str, ...] = ()
