"""The plugin in a pytest process that selects no golden set."""

import subprocess
import sys


def test_inactive_plugin_imports_no_heavy_dependencies(project):
    project.write(
        "test_plain.py",
        "import sys\n"
        "def test_imports():\n"
        "    assert not {'pydantic', 'sqlalchemy', 'httpx', 'yaml', 'aiohttp'} & set(sys.modules)\n"
        "def test_custom(golden_answer): assert 0\n",
    )
    command = [sys.executable, "-m", "pytest", *project.options]
    output = subprocess.run(command, capture_output=True, text=True).stdout
    assert "1 passed, 1 skipped" in output
    assert not (project.path / ".golden").exists()
