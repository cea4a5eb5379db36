"""Run a temporary PostgreSQL server from the installed binaries."""

import os
import select
import shutil
import socket
import socketserver
import subprocess
import tempfile
import threading
import uuid
from collections import namedtuple
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import override

import psycopg
import sqlalchemy as sa

from tests.support.servers import find_unused_port

PostgresqlServer = namedtuple("PostgresqlServer", "url restart")


def find_server_binaries():
    """Return the directory that contains `initdb`, or None if it is not installed."""
    initdb_on_path = shutil.which("initdb")
    debian_paths = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb_paths = [Path(initdb_on_path).resolve()] if initdb_on_path else debian_paths
    return initdb_paths[-1].parent if initdb_paths else None


@contextmanager
def run_temporary_server(binary_directory):
    """Start a server in a temporary directory, and stop it on exit."""
    # PostgreSQL cannot run as root, and other users cannot access pytest's temporary directories.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="golden-pg-") as directory:
        if user:
            shutil.chown(directory, user)

        def run_program(program, *arguments):
            command = [binary_directory / program, "-D", f"{directory}/data", *arguments]
            subprocess.run(command, user=user, cwd=directory, check=True, stdout=subprocess.DEVNULL)

        port = find_unused_port()
        options = f"-p {port} -k {directory} -h 127.0.0.1 -F"
        run_program(
            "initdb", "--no-sync", "-A", "trust", "-U", "golden", "-E", "UTF8", "--locale=C"
        )
        start_arguments = ["-w", "-l", f"{directory}/log", "-o", options]
        run_program("pg_ctl", "start", *start_arguments)
        try:
            yield PostgresqlServer(
                f"postgresql://golden@127.0.0.1:{port}/postgres",
                lambda: run_program("pg_ctl", "restart", "-m", "immediate", *start_arguments),
            )
        finally:
            run_program("pg_ctl", "stop", "-m", "immediate")


@contextmanager
def create_temporary_schema(server_url):
    """Create a schema, yield a URL that selects it, and drop it on exit.

    A schema needs fewer privileges than a database, which matters for GOLDEN_TEST_DB.
    """
    schema_name = f"golden_test_{uuid.uuid4().hex}"

    def execute_sql(statement):
        with psycopg.connect(server_url) as connection:
            connection.execute(statement)

    execute_sql(f"create schema {schema_name}")
    try:
        url = sa.make_url(server_url).update_query_dict({"options": f"-csearch_path={schema_name}"})
        yield url.render_as_string(hide_password=False)
    finally:
        execute_sql(f"drop schema {schema_name} cascade")


class _ForwardingHandler(socketserver.BaseRequestHandler):
    @override
    def handle(self):
        with socket.create_connection(self.server.upstream) as upstream, suppress(OSError):
            peers = {self.request: upstream, upstream: self.request}
            while not self.server.is_disconnected:
                for source in select.select(list(peers), [], [], 0.01)[0]:
                    if not (data := source.recv(65536)) or self.server.is_disconnected:
                        return
                    peers[source].sendall(data)


class DatabaseProxy(socketserver.ThreadingTCPServer):
    """Forward TCP connections to a database until `drop_connections` is called."""

    def __init__(self, url):
        super().__init__(("127.0.0.1", 0), _ForwardingHandler)
        database_url = sa.make_url(url)
        self.upstream = database_url.host, database_url.port or 5432
        proxy_url = database_url.set(host="127.0.0.1", port=self.server_address[1])
        self.url = proxy_url.render_as_string(hide_password=False)
        self.is_disconnected = False
        threading.Thread(target=self.serve_forever, args=[0.005], daemon=True).start()

    def drop_connections(self):
        self.is_disconnected = True

    def __exit__(self, *_):
        self.drop_connections()
        self.shutdown()
        self.server_close()
