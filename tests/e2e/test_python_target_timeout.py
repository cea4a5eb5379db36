"""A `python:module:function` target that blocks."""

from tests.support.project import make_item_specs


def test_python_target_call_fails_after_timeout(project):
    project.write_set(make_item_specs(2))
    project.write(
        "user_target.py",
        "import time\ndef ask(question):\n if question == 'q1': time.sleep(60)\n return 'right'",
    )
    project.target["timeout"] = 0.3
    run = project.run("--golden-target=python:user_target:ask", in_subprocess=True)
    assert run.get_item("q0")["status"] == "passed"
    assert "timeout of 0.3 s" in run.get_item("q1")["reason"]
