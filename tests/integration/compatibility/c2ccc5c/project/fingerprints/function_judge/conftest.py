import pytest

from pytest_golden import Judgement


def grade_answer(item, answer):
    return Judgement(reason="graded", correctness=1, passed=True)


@pytest.fixture(scope="session")
def golden_judge():
    return grade_answer
