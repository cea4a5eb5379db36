"""Smoke tests of the noise benchmark."""

import pytest

from benchmarks.noise.__main__ import main as run_benchmark
from benchmarks.noise.tables import THRESHOLD_ROWS
from benchmarks.noise.trials import Estimate


def test_estimate_uses_clopper_pearson_interval():
    zero_rate, half_rate = (
        Estimate.from_samples([False] * 300),
        Estimate.from_samples([True, False] * 5),
    )
    assert (zero_rate.lower_bound, zero_rate.upper_bound) == pytest.approx(
        (0, 1 - 0.025 ** (1 / 300)), abs=1e-4
    )
    assert (half_rate.lower_bound, half_rate.upper_bound) == pytest.approx(
        (0.1871, 0.8129), abs=1e-4
    )


@pytest.mark.slow
def test_benchmark_prints_every_table_row(capsys, monkeypatch):
    monkeypatch.setattr("benchmarks.noise.tables.PROFILE_NAMES", ["A"])
    run_benchmark(["--trials=2"])
    output = capsys.readouterr().out
    assert all(f"| {row.title} | {row.threshold_text} | " in output for row in THRESHOLD_ROWS)
    assert "| A | 500 | 5 | " in output
