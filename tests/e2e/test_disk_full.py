"""A run whose file writes fail, simulated with RLIMIT_FSIZE."""

import resource

import pytest

from tests.support.project import make_item_specs


def limit_file_size():
    resource.setrlimit(resource.RLIMIT_FSIZE, (250_000, 250_000))


@pytest.mark.usefixtures("disabled_judge")
def test_run_is_resumable_after_disk_full_error(project, target_server):
    project.write_set(make_item_specs(40))
    target_server.script = {f"q{index}": "right " * 2000 for index in range(40)}
    process = project.start_run(
        "--golden-run-id=first", "--golden-concurrency=1", preexec_fn=limit_file_size
    )
    output = process.communicate(timeout=60)[0]
    assert (process.returncode, "golden gate: unable" in output) == (1, True), output
    assert ("could not be stored" in output, "Traceback" in output) == (True, False), output
    first_request_count = len(target_server.calls)
    assert first_request_count < 40, "requests must stop once answers cannot be stored"

    stored_count = (project.path / ".golden/live/first/outputs.jsonl").read_bytes().count(b"\n")
    assert project.run("--golden-resume=first").report["passed"] == 40
    resumed_request_count = len(target_server.calls) - first_request_count
    assert 0 < stored_count <= 40 - resumed_request_count
