"""The experiments. Each `_measure_` function is one trial, with a new target and history."""

from random import Random
from unittest import mock

from benchmarks.noise.fakes import FlakyEndpoint
from benchmarks.noise.profiles import PassRates, replace_first_rate, replace_stable_rates
from benchmarks.noise.project import FIRST_ITEM_ID, SimulatedProject, SimulatedRun
from benchmarks.noise.trials import Experiment, Metrics
from pytest_golden.config.endpoints import TargetSettings
from pytest_golden.models.results import ItemState
from pytest_golden.models.runs import Verdict

# The numbers of runs that precede the measured run.
HISTORY_LENGTHS = (1, 5)
HIGH_K = 5
RECOVERY_PASS_RATES = (0.8, 0.5, 0.3)
RECOVERY_RUN_COUNTS = (5, 20)
_DROPPED_PASS_RATE = 0.7
_DEGRADED_PASS_RATE = 0.3
_FLAKY_PASS_RATE = 0.8
_REQUEST_FAILURE_RATE = 0.01


async def _measure_false_alarms(pass_rates: PassRates, rng: Random) -> Metrics:
    """Measure false alarms and reruns on an unchanged target."""
    runs = await _extend_history(SimulatedProject(rng), pass_rates, max(HISTORY_LENGTHS) + 1)
    metrics: Metrics = {}
    for history_length in HISTORY_LENGTHS:
        run = runs[history_length]
        metrics |= _get_alarm_metrics(run, f"false_alarm_{history_length}")
        metrics[f"rerun_ratio_{history_length}"] = _compute_rerun_ratio([run])
    return metrics


async def _measure_sudden_changes(pass_rates: PassRates, rng: Random) -> Metrics:
    """Measure the detection of a break and of a suite drop after each of `HISTORY_LENGTHS`."""
    project = SimulatedProject(rng)
    metrics: Metrics = {}
    for history_length in HISTORY_LENGTHS:
        await _extend_history(project, pass_rates, history_length - project.run_count)
        metrics |= await _measure_break_and_drop(project, pass_rates, str(history_length))
    return metrics


async def _measure_degradation(pass_rates: PassRates, rng: Random) -> Metrics:
    """Measure the detection of one degraded item, and the false alarms of runs 11 to 20."""
    degraded_rates = replace_first_rate(pass_rates, _DEGRADED_PASS_RATE)
    project = SimulatedProject(rng)
    runs = await _extend_history(project, pass_rates, 5)
    metrics = await _measure_detection(project, degraded_rates, "degradation_5", max_runs=5)
    runs += await _extend_history(project, pass_rates, 15)
    late_runs = runs[10:]
    metrics["late_false_alarm"] = sum(run.is_regressed for run in late_runs) / len(late_runs)
    metrics["late_rerun_ratio"] = _compute_rerun_ratio(late_runs)
    metrics |= await _measure_detection(project, degraded_rates, "degradation_20", max_runs=5)
    # Accepting a false alarm resets the baseline, so resample until the 20 runs have none.
    while any(run.is_regressed for run in runs):
        project = SimulatedProject(rng)
        runs = await _extend_history(project, pass_rates, 20)
    metrics |= await _measure_detection(
        project, degraded_rates, "degradation_without_alarms", max_runs=5
    )
    return metrics


async def _measure_flaky_break(pass_rates: PassRates, rng: Random) -> Metrics:
    """Measure the detection of an item whose pass rate falls from `_FLAKY_PASS_RATE` to 0."""
    project = SimulatedProject(rng)
    await _extend_history(project, replace_first_rate(pass_rates, _FLAKY_PASS_RATE), 5)
    broken_rates = replace_first_rate(pass_rates, 0)
    return await _measure_detection(project, broken_rates, "flaky_break", max_runs=3)


async def _measure_request_failures(pass_rates: PassRates, rng: Random) -> Metrics:
    return await _measure_unable_verdict(pass_rates, rng, TargetSettings())


async def _measure_request_failures_without_retries(pass_rates: PassRates, rng: Random) -> Metrics:
    return await _measure_unable_verdict(pass_rates, rng, TargetSettings(retries=0))


async def _measure_high_k_baseline(pass_rates: PassRates, rng: Random) -> Metrics:
    """Measure detection, false alarms and reruns after a single run at `HIGH_K`."""
    project = SimulatedProject(rng)
    await project.simulate_run(pass_rates, k=HIGH_K)
    metrics = await _measure_break_and_drop(project, pass_rates, "high_k")
    run = await project.simulate_run(pass_rates)
    metrics |= _get_alarm_metrics(run, "false_alarm_high_k")
    metrics["rerun_ratio_high_k"] = _compute_rerun_ratio([run])
    return metrics


async def _measure_unaccepted_alarms(pass_rates: PassRates, rng: Random) -> Metrics:
    """Measure whether the sixth run is `regressed` if no false alarm is accepted."""
    metrics: Metrics = {}
    for metric_name, first_k in [("unaccepted_alarm", 1), ("unaccepted_alarm_high_k", HIGH_K)]:
        project = SimulatedProject(rng)
        await project.simulate_run(pass_rates, k=first_k)
        runs = [await project.simulate_run(pass_rates) for _ in range(5)]
        metrics[metric_name] = runs[-1].is_regressed
    return metrics


async def _measure_outage(pass_rates: PassRates, rng: Random) -> Metrics:
    """Measure the reruns of a run in which every attempt fails."""
    project = SimulatedProject(rng)
    await _extend_history(project, pass_rates, 5)
    run = await project.simulate_run([0] * len(pass_rates))
    return {"outage_rerun_ratio": _compute_rerun_ratio([run])}


async def _measure_recovery(pass_rates: PassRates, rng: Random) -> Metrics:
    """Measure when an item leaves the `broken` state at each of `RECOVERY_PASS_RATES`.

    `pass_rates` is unused, since the state of an item does not depend on the other items.
    """
    metrics: Metrics = {}
    for pass_rate in RECOVERY_PASS_RATES:
        project = SimulatedProject(rng)
        await project.simulate_run([1, 1])
        await project.simulate_run([0, 1])
        is_cleared = False
        for run_count in range(1, max(RECOVERY_RUN_COUNTS) + 1):
            if not is_cleared:
                run = await project.simulate_run([pass_rate, 1])
                is_cleared = run.results[0].standing is not ItemState.BROKEN
            metrics[f"cleared_{pass_rate}_{run_count}"] = is_cleared
    return metrics


# False alarms are rare events, so only that experiment needs the full trial count.
FALSE_ALARMS = Experiment(_measure_false_alarms, seed_key="false_alarms", trial_ratio=1)
SUDDEN_CHANGES = Experiment(_measure_sudden_changes, seed_key="sudden_changes", trial_ratio=0.2)
DEGRADATION = Experiment(_measure_degradation, seed_key="decay", trial_ratio=0.1)
FLAKY_BREAK = Experiment(_measure_flaky_break, seed_key="death", trial_ratio=0.06)
REQUEST_FAILURES = Experiment(_measure_request_failures, seed_key="failing_calls", trial_ratio=0.1)
REQUEST_FAILURES_WITHOUT_RETRIES = Experiment(
    _measure_request_failures_without_retries,
    seed_key="failing_calls_without_retries",
    trial_ratio=0.04,
)
HIGH_K_BASELINE = Experiment(_measure_high_k_baseline, seed_key="firm_start", trial_ratio=0.1)
UNACCEPTED_ALARMS = Experiment(
    _measure_unaccepted_alarms, seed_key="nobody_accepts", trial_ratio=0.1
)
OUTAGE = Experiment(_measure_outage, seed_key="outage", trial_ratio=0.008)
RECOVERY = Experiment(_measure_recovery, seed_key="stuck", trial_ratio=0.1)


async def _extend_history(
    project: SimulatedProject, pass_rates: PassRates, run_count: int
) -> list[SimulatedRun]:
    """Simulate `run_count` runs. False alarms are accepted, since they would block a merge."""
    return [
        await project.simulate_run(pass_rates, should_accept_regression=True)
        for _ in range(run_count)
    ]


async def _measure_detection(
    project: SimulatedProject, pass_rates: PassRates, metric_name: str, *, max_runs: int
) -> Metrics:
    """Measure whether the first item is reported as a regression within `max_runs` runs.

    The runs are added to a fork, so the history of `project` does not change.
    """
    fork = project.fork_history()
    is_detected_by_gate = is_detected_by_naive_rule = False
    for _ in range(max_runs):
        run = await fork.simulate_run(pass_rates)
        is_detected_by_gate |= run.is_regressed and FIRST_ITEM_ID in run.decision.regressions
        is_detected_by_naive_rule |= FIRST_ITEM_ID in run.newly_failing_ids
        if is_detected_by_gate and is_detected_by_naive_rule:
            break
    return {metric_name: is_detected_by_gate, f"naive_{metric_name}": is_detected_by_naive_rule}


async def _measure_break_and_drop(
    project: SimulatedProject, pass_rates: PassRates, metric_suffix: str
) -> Metrics:
    """Measure the detection of one broken item and of a suite drop, in two forks of `project`."""
    broken_rates = replace_first_rate(pass_rates, 0)
    metrics = await _measure_detection(project, broken_rates, f"break_{metric_suffix}", max_runs=1)
    dropped_rates = replace_stable_rates(pass_rates, _DROPPED_PASS_RATE)
    run = await project.fork_history().simulate_run(dropped_rates)
    return metrics | _get_alarm_metrics(run, f"drop_{metric_suffix}")


async def _measure_unable_verdict(
    pass_rates: PassRates, rng: Random, settings: TargetSettings
) -> Metrics:
    """Measure whether a run is `unable` when requests fail at `_REQUEST_FAILURE_RATE`."""
    project = SimulatedProject(rng)
    await _extend_history(project, pass_rates, 5)
    with mock.patch("asyncio.sleep", _skip_sleep):
        endpoint = FlakyEndpoint(rng, _REQUEST_FAILURE_RATE, settings)
        run = await project.simulate_run(pass_rates, endpoint=endpoint)
    return {"unable": run.decision.verdict is Verdict.UNABLE}


async def _skip_sleep(delay_seconds: float) -> None:
    pass


def _get_alarm_metrics(run: SimulatedRun, metric_name: str) -> Metrics:
    return {metric_name: run.is_regressed, f"naive_{metric_name}": bool(run.newly_failing_ids)}


def _compute_rerun_ratio(runs: list[SimulatedRun]) -> float:
    """Return the mean number of reruns per item in `runs`."""
    return sum(run.rerun_count for run in runs) / sum(len(run.results) for run in runs)
