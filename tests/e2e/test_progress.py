"""The progress line, rendered on a pseudo-terminal."""

import os
import pty
from contextlib import suppress

import pyte
import pytest

from tests.support.project import make_item_specs


def capture_screens(project):
    """Run pytest on a pseudo-terminal and return the screen's lines after each read."""
    parent_fd, child_fd = pty.openpty()
    process = project.start_run(stdout=child_fd)
    os.close(child_fd)
    screen = pyte.Screen(80, 12)
    stream, screens = pyte.ByteStream(screen), []
    with suppress(OSError):  # Linux raises EIO after the child closes its end
        while data := os.read(parent_fd, 40):
            stream.feed(data)
            screens.append([line.rstrip() for line in screen.display])
    os.close(parent_fd)
    assert process.wait() == 0
    return screens


@pytest.mark.slow
@pytest.mark.parametrize("in_ci", [False, True])
@pytest.mark.usefixtures("disabled_judge")
def test_progress_line_is_displayed_only_outside_ci(project, target_server, monkeypatch, in_ci):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("CI", str(in_ci))
    project.write_set(make_item_specs(4))
    project.options.append("--golden-concurrency=1")
    target_server.delay = 0.9
    screens = capture_screens(project)
    progress_lines = {line for screen in screens for line in screen if line.endswith(" left")}
    assert all(line.startswith("golden [###") for line in progress_lines)
    assert bool(progress_lines) != in_ci
    summary_screen = next(
        screen for screen in screens if any("golden set ==" in line for line in screen)
    )
    assert ["golden/shop.yaml", "....", "[100%]"] in map(str.split, summary_screen)
    assert not any("golden [" in line for line in summary_screen)
