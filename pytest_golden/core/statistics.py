"""Statistics: an exact test and a confidence interval for pass rates, and rater agreement.

A status string has one letter for each attempt: P (passed), F (failed) or E (error).
"""

import random
from collections import Counter
from collections.abc import Callable, Iterable
from functools import lru_cache
from math import comb
from typing import NamedTuple, Self

_POSTERIOR_SAMPLE_COUNT = 4000
_Z_SCORE_95 = 1.96


class Estimate(NamedTuple):
    """A point estimate with the bounds of its 95% interval."""

    value: float
    low: float
    high: float


class ConfusionMatrix(NamedTuple):
    """Answer counts by human label and grader verdict. Positive means correct, or passed."""

    true_positives: float = 0
    false_negatives: float = 0
    false_positives: float = 0
    true_negatives: float = 0

    @classmethod
    def from_pairs(cls, pairs: Iterable[tuple[bool, bool]]) -> Self:
        """Count `pairs` of a human label and a grader verdict."""
        counts = Counter(pairs)
        return cls(
            counts[True, True], counts[True, False], counts[False, True], counts[False, False]
        )

    @property
    def positive_count(self) -> float:
        return self.true_positives + self.false_negatives

    @property
    def negative_count(self) -> float:
        return self.false_positives + self.true_negatives

    @property
    def has_both_labels(self) -> bool:
        """Return whether both human labels occur. Otherwise the statistics are undefined."""
        return bool(self.positive_count and self.negative_count)

    @property
    def agreement(self) -> float:
        return (self.true_positives + self.true_negatives) / sum(self)

    @property
    def kappa(self) -> float:
        """Return Cohen's kappa, computed with a single division to minimize rounding error."""
        true_positives, false_negatives, false_positives, true_negatives = self
        determinant = true_positives * true_negatives - false_negatives * false_positives
        passed_count = true_positives + false_positives
        failed_count = false_negatives + true_negatives
        return (
            2
            * determinant
            / (self.positive_count * failed_count + self.negative_count * passed_count)
        )

    @property
    def false_positive_rate(self) -> float:
        return self.false_positives / self.negative_count

    @property
    def false_negative_rate(self) -> float:
        return self.false_negatives / self.positive_count

    def compute_estimates(self) -> dict[str, Estimate]:
        """Return each statistic by its `--json` key, with a 95% interval under Jeffreys' prior.

        The asymptotic interval for kappa has zero width under perfect agreement on ten answers.
        """
        sample_gamma = random.Random(0).gammavariate
        samples = [
            ConfusionMatrix(*(sample_gamma(count + 0.5, 1) for count in self))
            for _ in range(_POSTERIOR_SAMPLE_COUNT)
        ]
        tail_size = _POSTERIOR_SAMPLE_COUNT // 40

        def estimate_statistic(get_statistic: Callable[[ConfusionMatrix], float]) -> Estimate:
            value = get_statistic(self)
            sample_values = sorted(map(get_statistic, samples))
            low, high = sample_values[tail_size], sample_values[-1 - tail_size]
            return Estimate(value, min(value, low), max(value, high))

        return {
            "agreement": estimate_statistic(lambda matrix: matrix.agreement),
            "kappa": estimate_statistic(lambda matrix: matrix.kappa),
            "wrong_passed": estimate_statistic(lambda matrix: matrix.false_positive_rate),
            "right_failed": estimate_statistic(lambda matrix: matrix.false_negative_rate),
        }


def compute_pass_rate(statuses: str) -> float:
    return statuses.count("P") / len(statuses) if statuses else 0.0


def compute_wilson_interval(pass_count: int, total_count: int) -> tuple[float, float]:
    """Return the 95% Wilson score interval for `pass_count` out of `total_count`."""
    if not total_count:
        return 0.0, 1.0
    z_squared = _Z_SCORE_95**2
    center = pass_count + z_squared / 2
    margin = _Z_SCORE_95 * (pass_count * (1 - pass_count / total_count) + z_squared / 4) ** 0.5
    scale = total_count + z_squared
    return max(0.0, (center - margin) / scale), min(1.0, (center + margin) / scale)


def compute_p_value(strata: Iterable[tuple[str, str]]) -> float:
    """Return the exact one-sided p-value for a decrease in the pass rate.

    Each of `strata` is a pair of baseline and recent status strings. With one stratum, this is
    Fisher's exact test.
    """
    strata = list(strata)
    recent_failure_count = sum(recent.count("F") for _, recent in strata)
    if not recent_failure_count:
        return 1.0
    # The probability of each failure count below the observed one; the p-value is the complement.
    lower_tail = [1.0] + [0.0] * (recent_failure_count - 1)
    for baseline, recent in strata:
        if failure_count := baseline.count("F") + recent.count("F"):
            pmf = _compute_hypergeometric_pmf(failure_count, len(baseline), len(recent))
            lower_tail = _convolve_distributions(lower_tail, pmf)
    return max(0.0, 1 - sum(lower_tail))


@lru_cache(maxsize=4096)
def _compute_hypergeometric_pmf(
    failure_count: int, baseline_size: int, recent_size: int
) -> tuple[float, ...]:
    """Return the probabilities that 0, 1, 2, ... of `failure_count` failures are recent."""
    combination_count = comb(baseline_size + recent_size, failure_count)
    return tuple(
        comb(recent_size, count) * comb(baseline_size, failure_count - count) / combination_count
        for count in range(min(failure_count, recent_size) + 1)
    )


def _convolve_distributions(lower_tail: list[float], pmf: tuple[float, ...]) -> list[float]:
    """Return the convolution of `lower_tail` and `pmf`, truncated to the length of the former."""
    convolution = [0.0] * len(lower_tail)
    for offset, weight in enumerate(pmf):
        convolution[offset:] = [
            partial_sum + weight * probability
            for partial_sum, probability in zip(convolution[offset:], lower_tail, strict=False)
        ]
    return convolution
