"""The confidence interval of Cohen's kappa."""

import random

from pytest_golden.core.statistics import ConfusionMatrix


def test_kappa_confidence_interval_has_nominal_coverage(monkeypatch):
    monkeypatch.setattr("pytest_golden.core.statistics._POSTERIOR_SAMPLE_COUNT", 200)
    population, rng = ConfusionMatrix(45, 5, 15, 35), random.Random(1)
    cells = [(True, True), (True, False), (False, True), (False, False)]
    samples = (ConfusionMatrix.from_pairs(rng.choices(cells, population, k=50)) for _ in range(200))
    estimates = [sample.compute_estimates()["kappa"] for sample in samples]
    assert (
        180
        <= sum(estimate.low <= population.kappa <= estimate.high for estimate in estimates)
        <= 198
    )
