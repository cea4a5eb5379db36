"""The API's response models."""

from pytest_golden.dashboard.schemas import Standing
from pytest_golden.models.results import ItemState


def test_api_enum_has_every_item_state():
    assert [state.value for state in Standing] == [state.value for state in ItemState]
