"""Execution of a complete run without pytest."""

from contextlib import closing

from pytest_golden.core.errors import InputError
from pytest_golden.models.runs import Report
from pytest_golden.runner.plan import RunPlan
from pytest_golden.runner.recorder import RunRecorder


def run_plan(plan: RunPlan) -> Report:
    """Run, record and gate the plan's items against the configured target and judge."""
    settings, items = plan.settings, list(plan.shard_items.values())
    runnable_items = [item for item in items if not plan.get_skipped_result(item)]
    startup_error = plan.find_missing_endpoints(
        uses_target=bool(runnable_items), judged_items=runnable_items
    )
    judge = settings.judge if settings.judge.is_configured else None
    with closing(RunRecorder(plan)) as recorder:
        worker = recorder.create_worker()
        worker.start_run([item.key for item in items], startup_error)
        if recorder.startup_error:
            raise InputError(recorder.startup_error)
        keys = [item.key for item in runnable_items]
        try:
            for item in runnable_items:
                worker.get_result(item, settings.target, judge, "all", keys)
            worker.drain_items()
        finally:
            worker.stop()
        return recorder.finish_run()
