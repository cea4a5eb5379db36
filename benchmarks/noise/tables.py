"""The Markdown tables of docs/noise.md, and the experiment and metric of each cell."""

from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from benchmarks.noise import experiments
from benchmarks.noise.profiles import TARGET_PROFILES
from benchmarks.noise.trials import Estimate, Experiment, run_trials

PROFILE_NAMES = tuple(TARGET_PROFILES)
_DEFAULT_ITEM_COUNT = 100
_MIN_TRIAL_COUNT = 2
# The fraction of an experiment's trials that the second and the third table run.
_TRIAL_RATIOS_BY_ITEM_COUNT = {20: 0.125, 100: 0.125, 500: 0.025}
_FURTHER_TRIAL_RATIO = 0.25


@dataclass(frozen=True)
class Row:
    """A table row: one metric of an experiment, and optionally a threshold for its rate."""

    title: str
    experiment: Experiment
    metric_name: str
    max_rate: float | None = None
    min_rate: float | None = None

    @property
    def threshold_text(self) -> str:
        """Return the threshold as text, such as "at most 1%"."""
        if self.max_rate is not None:
            return f"at most {self.max_rate:.0%}"
        return f"at least {self.min_rate:.0%}"

    def classify_estimate(self, estimate: Estimate) -> str:
        """Return "met" or "missed", or "undecided" if `estimate`'s interval spans the threshold."""
        min_rate = self.min_rate or 0
        max_rate = self.max_rate or 1
        if min_rate <= estimate.lower_bound and estimate.upper_bound <= max_rate:
            return "met"
        if estimate.upper_bound < min_rate or estimate.lower_bound > max_rate:
            return "missed"
        return "undecided"


class _Column(NamedTuple):
    heading: str
    experiment: Experiment
    # The metric name without its suffix, which is the history length or "high_k".
    metric_prefix: str


THRESHOLD_ROWS = [
    Row(
        "false `regressed` on an unchanged bot",
        experiments.FALSE_ALARMS,
        "false_alarm_5",
        max_rate=0.01,
    ),
    Row("one stable item breaks: detected", experiments.SUDDEN_CHANGES, "break_5", min_rate=0.99),
    Row(
        "all stable items drop to 70%: detected",
        experiments.SUDDEN_CHANGES,
        "drop_5",
        min_rate=0.95,
    ),
    Row("extra calls for reruns", experiments.FALSE_ALARMS, "rerun_ratio_5", max_rate=0.06),
    Row(
        "after twenty runs without a false alarm, one item degrades to 30%: "
        "detected within five runs",
        experiments.DEGRADATION,
        "degradation_without_alarms",
        min_rate=0.9,
    ),
    Row(
        "an item that passed four times in five stops passing: detected within three runs",
        experiments.FLAKY_BREAK,
        "flaky_break",
        min_rate=0.9,
    ),
    Row(
        "false `unable` when 1% of calls fail at random",
        experiments.REQUEST_FAILURES,
        "unable",
        max_rate=0.01,
    ),
]
_SIZE_COLUMNS = [
    _Column("false `regressed`", experiments.FALSE_ALARMS, "false_alarm"),
    _Column("naive false alarm", experiments.FALSE_ALARMS, "naive_false_alarm"),
    _Column("one break detected", experiments.SUDDEN_CHANGES, "break"),
    _Column("drop to 70% detected", experiments.SUDDEN_CHANGES, "drop"),
    _Column("extra calls", experiments.FALSE_ALARMS, "rerun_ratio"),
]
_FURTHER_ROWS = [
    Row(
        "false `regressed` in a run from the 11th to the 20th",
        experiments.DEGRADATION,
        "late_false_alarm",
    ),
    Row("extra calls in those runs", experiments.DEGRADATION, "late_rerun_ratio"),
    Row(
        "the sixth run is `regressed` if nobody accepts",
        experiments.UNACCEPTED_ALARMS,
        "unaccepted_alarm",
    ),
    Row(
        "the same after a first run at k = 5",
        experiments.UNACCEPTED_ALARMS,
        "unaccepted_alarm_high_k",
    ),
    Row(
        "degradation to 30% detected after twenty runs, with any false alarms accepted",
        experiments.DEGRADATION,
        "degradation_20",
    ),
    Row(
        "degradation to 30% detected after only five runs", experiments.DEGRADATION, "degradation_5"
    ),
    Row(
        "false `unable` when 1% of calls fail, with `retries: 0`",
        experiments.REQUEST_FAILURES_WITHOUT_RETRIES,
        "unable",
    ),
    Row("extra calls when every answer is wrong", experiments.OUTAGE, "outage_rerun_ratio"),
]


@dataclass
class TableBuilder:
    """Builds the tables row by row, and caches the estimates that several cells use."""

    base_trial_count: int
    seed: int
    _estimate_cache: dict[tuple[Experiment, str, int, int], dict[str, Estimate]] = field(
        default_factory=dict
    )

    async def iter_lines(self) -> AsyncIterator[str]:
        """Yield the Markdown lines of all tables. Each table's first row is its header."""
        for rows in (
            self._iter_threshold_rows(),
            self._iter_size_rows(),
            self._iter_further_rows(),
            self._iter_recovery_rows(),
        ):
            headings = await anext(rows)
            yield _format_row(headings)
            yield "|---" * len(headings) + "|"
            async for cells in rows:
                yield _format_row(cells)
            yield ""

    async def _get_estimates(
        self,
        experiment: Experiment,
        profile_name: str,
        item_count: int = _DEFAULT_ITEM_COUNT,
        trial_ratio: float = 1,
    ) -> dict[str, Estimate]:
        """Return the estimates of `experiment` by metric name, running its trials if uncached."""
        trial_count = max(
            _MIN_TRIAL_COUNT, round(self.base_trial_count * experiment.trial_ratio * trial_ratio)
        )
        cache_key = (experiment, profile_name, item_count, trial_count)
        if cache_key not in self._estimate_cache:
            self._estimate_cache[cache_key] = await run_trials(*cache_key, self.seed)
        return self._estimate_cache[cache_key]

    async def _get_estimates_by_profile(
        self, experiment: Experiment, metric_name: str, trial_ratio: float = 1
    ) -> list[Estimate]:
        """Return one estimate per profile, or none if `experiment` has no `metric_name`."""
        profile_estimates = [
            await self._get_estimates(experiment, profile_name, trial_ratio=trial_ratio)
            for profile_name in PROFILE_NAMES
        ]
        return [
            estimates[metric_name] for estimates in profile_estimates if metric_name in estimates
        ]

    async def _iter_threshold_rows(self) -> AsyncIterator[list[str]]:
        yield ["", "target", *_format_profile_headings(), "naive rule", "trials"]
        for row in THRESHOLD_ROWS:
            estimates = await self._get_estimates_by_profile(row.experiment, row.metric_name)
            naive_estimates = await self._get_estimates_by_profile(
                row.experiment, f"naive_{row.metric_name}"
            )
            yield [
                row.title,
                row.threshold_text,
                *(
                    f"{_format_estimate(estimate)} {row.classify_estimate(estimate)}"
                    for estimate in estimates
                ),
                ", ".join(f"{estimate.mean:.0%}" for estimate in naive_estimates),
                str(estimates[0].trial_count),
            ]

    async def _iter_size_rows(self) -> AsyncIterator[list[str]]:
        headings = [column.heading for column in _SIZE_COLUMNS]
        yield ["bot", "items", "earlier runs", *headings, "trials"]
        for profile_name in PROFILE_NAMES:
            for item_count in _TRIAL_RATIOS_BY_ITEM_COUNT:
                for history_length in experiments.HISTORY_LENGTHS:
                    yield await self._build_size_row(profile_name, item_count, history_length)
            yield await self._build_high_k_row(profile_name)

    async def _build_size_row(
        self, profile_name: str, item_count: int, history_length: int
    ) -> list[str]:
        trial_ratio = _TRIAL_RATIOS_BY_ITEM_COUNT[item_count]
        row_estimates = []
        for column in _SIZE_COLUMNS:
            estimates = await self._get_estimates(
                column.experiment, profile_name, item_count, trial_ratio
            )
            row_estimates.append(estimates[f"{column.metric_prefix}_{history_length}"])
        return [profile_name, str(item_count), str(history_length), *_format_cells(row_estimates)]

    async def _build_high_k_row(self, profile_name: str) -> list[str]:
        estimates = await self._get_estimates(experiments.HIGH_K_BASELINE, profile_name)
        cells = _format_cells(
            [estimates[f"{column.metric_prefix}_high_k"] for column in _SIZE_COLUMNS]
        )
        return [profile_name, str(_DEFAULT_ITEM_COUNT), f"1 at k = {experiments.HIGH_K}", *cells]

    async def _iter_further_rows(self) -> AsyncIterator[list[str]]:
        yield ["", *_format_profile_headings(), "trials"]
        for row in _FURTHER_ROWS:
            estimates = await self._get_estimates_by_profile(
                row.experiment, row.metric_name, _FURTHER_TRIAL_RATIO
            )
            yield [row.title, *_format_cells(estimates)]

    async def _iter_recovery_rows(self) -> AsyncIterator[list[str]]:
        run_counts = experiments.RECOVERY_RUN_COUNTS
        headings = [f"cleared within {run_count} runs" for run_count in run_counts]
        yield ["a broken item passes", *headings, "trials"]
        estimates = await self._get_estimates(experiments.RECOVERY, PROFILE_NAMES[0])
        for pass_rate in experiments.RECOVERY_PASS_RATES:
            cells = _format_cells(
                [estimates[f"cleared_{pass_rate}_{run_count}"] for run_count in run_counts]
            )
            yield [f"{pass_rate:.0%} of the time", *cells]


def _format_profile_headings() -> list[str]:
    return [f"bot {profile_name}" for profile_name in PROFILE_NAMES]


def _format_cells(estimates: list[Estimate]) -> list[str]:
    """Return one cell for each of `estimates`, then one with their distinct trial counts."""
    trial_counts = dict.fromkeys(str(estimate.trial_count) for estimate in estimates)
    return [*map(_format_estimate, estimates), ", ".join(trial_counts)]


def _format_estimate(estimate: Estimate) -> str:
    digit_count = 2 if estimate.upper_bound < 0.02 else 1
    mean, lower_bound, upper_bound = (
        round(100 * rate, digit_count)
        for rate in (estimate.mean, estimate.lower_bound, estimate.upper_bound)
    )
    return f"{mean:g}% ({lower_bound:g}-{upper_bound:g})"


def _format_row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"
