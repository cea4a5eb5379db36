"""Repeated trials of an experiment, and the confidence intervals of their metrics."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from math import exp, lgamma, log, log1p, sqrt
from random import Random
from statistics import fmean, stdev
from typing import Self

from benchmarks.noise.profiles import PassRates, sample_pass_rates

# A two-sided 95% interval.
_TAIL_PROBABILITY = 0.025
_Z_SCORE = 1.96
# The Clopper-Pearson bounds are multiples of 1 / _GRID_SIZE.
_GRID_SIZE = 100_000

# By metric name: a bool for an event, a float for a quantity.
type Metrics = dict[str, bool | float]


@dataclass(frozen=True)
class Experiment:
    run_trial: Callable[[PassRates, Random], Awaitable[Metrics]]
    # Part of every trial's random seed, so changing it changes the results in docs/noise.md.
    seed_key: str
    # The fraction of `--trials` that this experiment runs.
    trial_ratio: float


@dataclass(frozen=True)
class Estimate:
    """A mean and its 95% confidence interval."""

    mean: float
    lower_bound: float
    upper_bound: float
    trial_count: int

    @classmethod
    def from_samples(cls, samples: Sequence[bool | float]) -> Self:
        """Return the Clopper-Pearson interval for bool `samples`, or else the normal interval."""
        mean = fmean(samples)
        trial_count = len(samples)
        if isinstance(samples[0], bool):
            lower_bound = 1 - _compute_upper_bound(samples.count(False), trial_count)
            upper_bound = _compute_upper_bound(samples.count(True), trial_count)
            return cls(mean, lower_bound, upper_bound, trial_count)
        margin = _Z_SCORE * stdev(samples) / sqrt(trial_count)
        return cls(mean, max(0, mean - margin), mean + margin, trial_count)


async def run_trials(
    experiment: Experiment, profile_name: str, item_count: int, trial_count: int, seed: int
) -> dict[str, Estimate]:
    """Run `experiment` `trial_count` times, and return an estimate for each metric name."""
    samples_by_metric = defaultdict(list)
    for trial_index in range(trial_count):
        rng = Random(f"{seed} {experiment.seed_key} {profile_name} {item_count} {trial_index}")
        pass_rates = sample_pass_rates(profile_name, item_count, rng)
        metrics = await experiment.run_trial(pass_rates, rng)
        for metric_name, value in metrics.items():
            samples_by_metric[metric_name].append(value)
    return {name: Estimate.from_samples(samples) for name, samples in samples_by_metric.items()}


def _compute_upper_bound(event_count: int, trial_count: int) -> float:
    """Return the Clopper-Pearson upper bound for `event_count` events in `trial_count` trials."""

    def is_rejected(grid_index: int) -> bool:
        cumulative_probability = sum(
            _compute_binomial_pmf(count, trial_count, grid_index / _GRID_SIZE)
            for count in range(event_count + 1)
        )
        return cumulative_probability < _TAIL_PROBABILITY

    return (1 + bisect(range(1, _GRID_SIZE), False, key=is_rejected)) / _GRID_SIZE


def _compute_binomial_pmf(event_count: int, trial_count: int, probability: float) -> float:
    non_event_count = trial_count - event_count
    log_coefficient = (
        lgamma(trial_count + 1) - lgamma(event_count + 1) - lgamma(non_event_count + 1)
    )
    return exp(
        log_coefficient + event_count * log(probability) + non_event_count * log1p(-probability)
    )
