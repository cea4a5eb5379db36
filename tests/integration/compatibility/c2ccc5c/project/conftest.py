from pytest_golden import Check


def check_max_words(limit, answer):
    return Check(passed=len(answer.text.split()) <= limit, reason="word count")


def pytest_golden_checks(config):
    return {"max_words": check_max_words}
