"""Items with `k` > 1: session IDs and pass statistics."""

from tests.support.project import make_item_spec


def test_repeated_attempts_use_distinct_session_ids(project, target_server):
    project.write_set([make_item_spec(0, k=4)])
    target_server.set_reply_sequence("q0", "right", "wrong", "right", "wrong")
    run = project.run("--golden-run-id=r")
    assert sorted(call.body["sessionId"] for call in target_server.calls) == [
        f"golden-r-q0-{number}" for number in (1, 2, 3, 4)
    ]
    result = run.get_item("q0")
    assert (result["passes"], result["k"], result["status"], result["answer"]) == (
        2,
        4,
        "failed",
        "wrong",
    )


def test_two_of_three_passes_satisfies_min_passes_but_not_pass_pow_k(project, target_server):
    project.write_set([make_item_spec(0, k=3, min_passes=2)])
    target_server.set_reply_sequence("q0", "wrong", "right")
    report = project.run().report
    assert (report["passed"], report["pass_at_k"], report["pass_pow_k"]) == (1, 1, 0)
