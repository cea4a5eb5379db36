"""Peak memory usage of a run."""

import sys

import pytest

from tests.support.project import make_item_specs


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads VmHWM from /proc/self/status")
def test_peak_memory_does_not_scale_with_answer_size(project):
    project.write_set(make_item_specs(600))
    project.write(
        "conftest.py",
        "import os, pytest\n@pytest.fixture(scope='session')\n"
        "def golden_target(): return lambda q: q + ' right' + 'x' * int(os.environ['SIZE'])\n"
        "def pytest_golden_verdict():\n"
        "    print([line for line in open('/proc/self/status') if 'VmHWM' in line][0])",
    )

    def measure_peak_megabytes(answer_size):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("SIZE", str(answer_size))
            run = project.run("--golden-judge=none", in_subprocess=True)
        assert run.report["passed"] == 600
        return int(run.output.partition("VmHWM:")[2].split()[0]) / 1000

    growth_megabytes = measure_peak_megabytes(100_000) - measure_peak_megabytes(10)
    assert growth_megabytes < 35, "600 answers of 100 kB (60 MB) must not stay in memory"
