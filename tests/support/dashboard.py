"""Serve the dashboard of the project in the working directory on a loopback port."""

import socket
import threading
from contextlib import closing, contextmanager

import httpx
import uvicorn

from pytest_golden.dashboard.app import create_app
from pytest_golden.services.project import ProjectContext, ReadOnlyProject

API_PREFIX = "/api/quality/golden"
# The URLs are relative, so that even a failing test sends requests only to the server under test.
INJECTION_PAYLOAD = (
    '"></div></textarea></title><script>window.ran = 1</script><img src="/leak" onerror="ran = 1">'
    "{{ 7 * 7 }} ``` | [link](/leak) ![image](/leak) @octocat \x1b[2J \x9b \u202e\n# heading"
)


@contextmanager
def serve_dashboard(project, token="", **options):
    """Start the dashboard, and yield an HTTP client for it."""
    project.write_config()
    with (
        closing(ReadOnlyProject(ProjectContext(options))) as read_only_project,
        socket.create_server(("127.0.0.1", 0)) as listener,
    ):
        app = create_app(read_only_project, token, is_loopback_server=True)
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread.start()
        try:
            with httpx.Client(base_url=url, trust_env=False, verify=False) as client:
                client.url = url
                yield client
        finally:
            server.should_exit = True
            thread.join()
