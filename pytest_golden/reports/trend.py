"""Layout of the pass rate chart. Coordinates are percentages of its width and height."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from pytest_golden.reports.views import RunSummary


class ChartPoint(NamedTuple):
    x: float
    y: float
    summary: RunSummary
    # Whether the run's sets differ from those of the previous run.
    has_changed_sets: bool


class TrendChart:
    """The points, axis ticks and minimum line for `summaries`, which are ordered oldest first."""

    def __init__(self, summaries: Sequence[RunSummary], min_pass_rate: float) -> None:
        lowest_rate = min(min_pass_rate, *(summary.pass_rate for summary in summaries))
        # The axis starts at the next multiple of 10% below `lowest_rate`.
        self._axis_min = max(0, math.ceil(lowest_rate * 10 - 1.001) / 10)
        self.min_pass_rate_y = self._compute_y(min_pass_rate)
        tick_rates = (1, (1 + self._axis_min) / 2, self._axis_min)
        self.ticks = [(rate, self._compute_y(rate)) for rate in tick_rates]
        self.column_width = 100 / len(summaries)
        set_versions = [
            {(set_ref.name, set_ref.hash) for set_ref in summary.run.sets} for summary in summaries
        ]
        self.points = [
            ChartPoint(
                x=(index + 0.5) * self.column_width,
                y=self._compute_y(summary.pass_rate),
                summary=summary,
                has_changed_sets=index > 0 and set_versions[index] != set_versions[index - 1],
            )
            for index, summary in enumerate(summaries)
        ]

    def _compute_y(self, pass_rate: float) -> float:
        return 100 * (1 - pass_rate) / (1 - self._axis_min)
