"""The stratified exact test for a lower pass rate."""

from itertools import combinations, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_golden.core.statistics import compute_p_value
from tests.support.gate_simulation import status_strings
from tests.support.hypothesis_settings import deterministic_settings

STRATUM = st.tuples(status_strings(max_size=4), status_strings(max_size=3))


@deterministic_settings
@given(st.lists(STRATUM, min_size=1, max_size=3))
def test_p_value_matches_exhaustive_enumeration(strata):
    failure_counts_by_stratum = [
        [sample.count("F") for sample in combinations(baseline + current, len(current))]
        for baseline, current in strata
    ]
    observed_failure_count = sum(current.count("F") for _, current in strata)
    is_extreme = [
        sum(failure_counts) >= observed_failure_count
        for failure_counts in product(*failure_counts_by_stratum)
    ]
    assert compute_p_value(strata) == pytest.approx(sum(is_extreme) / len(is_extreme))
