"""The plugin inside an existing test suite that uses other plugins."""

import pytest

from tests.support.project import make_item_specs


@pytest.mark.slow
def test_plugin_runs_in_large_suite_with_xdist_coverage_and_asyncio(
    project, target_server, monkeypatch
):
    project.pytester.makeini(
        "[pytest]\naddopts = -n auto --strict-markers --cov=app\nfilterwarnings = error\n"
        "asyncio_mode = auto\nasyncio_default_fixture_loop_scope = function\n"
        "golden_sets = golden\npythonpath = ."
    )
    project.write("app.py", "def double(n):\n    return 2 * n\n")
    project.write(
        "conftest.py",
        "import pytest\n"
        "@pytest.fixture(autouse=True)\n"
        "def temporary_cwd(monkeypatch, tmp_path): monkeypatch.chdir(tmp_path)\n"
        "@pytest.fixture(autouse=True)\nasync def async_setup(): yield\n",
    )
    project.write(
        "tests/test_app.py",
        "import pytest, app\n@pytest.mark.parametrize('n', range(500))\n"
        "async def test_double(n): assert app.double(n) == n + n\n"
        "async def test_answer(golden_answer): assert golden_answer.text\n",
    )
    project.write_set(make_item_specs(20, tags=["smoke"]))
    target_server.set_wrong_answers("q5")
    project.options = []
    monkeypatch.setenv("PYTEST_XDIST_AUTO_NUM_WORKERS", "2")
    run = project.run(sets=None, in_subprocess=True)
    assert (run.exit_status, run.verdict, len(target_server.calls)) == (0, "ok", 20)
    assert "1 failed, 539 passed" in run.output
    assert "100%" in run.output.partition("app.py")[2]
