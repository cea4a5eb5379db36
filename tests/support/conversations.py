"""A three-turn conversation whose last two turns have checks."""

EXPECTED_PHRASE = {"must_include": "right"}
CONVERSATION_TURNS = [
    {"question": "hi"},
    {"question": "order?", "expected": EXPECTED_PHRASE},
    {"question": "when?", "expected": EXPECTED_PHRASE},
]
