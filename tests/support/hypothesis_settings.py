"""Hypothesis settings that generate the same examples in every run."""

from hypothesis import HealthCheck, settings

deterministic_settings = settings(
    max_examples=150,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
