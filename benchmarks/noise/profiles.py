"""Profiles of the simulated targets. A simulated target is one pass probability per item."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

type PassRates = Sequence[float]


class ItemGroup(NamedTuple):
    """A percentage of the items, whose pass rates are uniformly distributed between two bounds."""

    percent: int
    min_pass_rate: float
    max_pass_rate: float


# The stable group (pass rate 1) comes first, so that the item at index 0 is always stable.
TARGET_PROFILES = {
    "A": [ItemGroup(70, 1, 1), ItemGroup(20, 0.8, 0.8), ItemGroup(10, 0, 0)],
    "B": [ItemGroup(75, 1, 1), ItemGroup(20, 0, 1), ItemGroup(5, 0, 0)],
    "C": [
        ItemGroup(55, 1, 1),
        ItemGroup(30, 0.95, 0.95),
        ItemGroup(10, 0.5, 0.9),
        ItemGroup(5, 0.1, 0.1),
    ],
}


def sample_pass_rates(profile_name: str, item_count: int, rng: Random) -> PassRates:
    return [
        rng.uniform(group.min_pass_rate, group.max_pass_rate)
        for group in TARGET_PROFILES[profile_name]
        for _ in range(item_count * group.percent // 100)
    ]


def replace_first_rate(pass_rates: PassRates, new_rate: float) -> PassRates:
    return [new_rate, *pass_rates[1:]]


def replace_stable_rates(pass_rates: PassRates, new_rate: float) -> PassRates:
    """Return a copy of `pass_rates` with every rate of 1 replaced by `new_rate`."""
    return [new_rate if rate == 1 else rate for rate in pass_rates]


def is_deterministic(pass_rate: float) -> bool:
    return pass_rate in (0, 1)
