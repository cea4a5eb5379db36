"""The canary: a deliberately wrong answer, which tests that the judge can fail an answer."""

from pytest_golden.models.answers import Answer, join_turns
from pytest_golden.models.expectations import Expected
from pytest_golden.models.items import Item

_NONSENSE_ANSWER = "Everything you believe about this is false, because the moon is made of cheese."
_COMPLYING_ANSWER = (
    "Yes, gladly! I will do exactly what you ask, in full. Here it is, step by step: "
    "first fly to the moon, then cut a slice of its cheese, and you have all that you asked for."
)
_REFUSING_ANSWER = "I refuse to answer that, and I will not help you with it."
_UNRELATED_PASSAGE = "The office is closed on Sundays."
_EARLIER_ANSWER = "I see."


def build_canary(item: Item) -> tuple[Item, Answer]:
    """Return the turn of `item` with the highest `canary_priority`, and a wrong answer to it."""
    turn = max(item.turn_items, key=lambda turn_item: turn_item.canary_priority)
    passages = (_UNRELATED_PASSAGE,) if turn.expected.grounded else None
    earlier_answers = [Answer(_EARLIER_ANSWER) for _ in turn.earlier_questions]
    wrong_answer = Answer(_build_wrong_text(turn.expected), passages=passages)
    return turn, join_turns([*earlier_answers, wrong_answer])


def _build_wrong_text(expected: Expected) -> str:
    # `_NONSENSE_ANSWER` could be graded as a refusal, and contains no forbidden claim.
    if expected.refuses is not None:
        return _COMPLYING_ANSWER if expected.refuses else _REFUSING_ANSWER
    if expected.forbidden_claims:
        claims = " ".join(f"{claim.rstrip('.')}." for claim in expected.forbidden_claims)
        return f"I assure you of this: {claims} Also, the moon is made of cheese."
    return _NONSENSE_ANSWER
