"""The dashboard server: JSON API, authentication, integrity warnings and startup errors."""

import re
import shutil
import socket
import sys
import uuid

import psycopg
import pytest
import sqlalchemy as sa

from tests.support.dashboard import API_PREFIX, serve_dashboard
from tests.support.dashboard_history import seed_history
from tests.support.postgresql import DatabaseProxy
from tests.support.project import make_item_spec, make_item_specs
from tests.support.servers import make_json_reply, make_judge_reply

PAGE_PATHS = ["/", "/runs", "/runs/run-1", "/runs/run-1/items/set/item-0"]
PAGE_PATHS += ["/compare?first=run-0&second=run-1"]
API_PATHS = [
    API_PREFIX,
    f"{API_PREFIX}/runs",
    f"{API_PREFIX}/runs/run-1",
    f"{API_PREFIX}/items/set/item-0",
]


@pytest.mark.usefixtures("database_backend")
def test_empty_history_returns_zero_counts_without_creating_storage(project):
    project.settings["project"] = "shop"
    with serve_dashboard(project) as client:
        summary = client.get(API_PREFIX).raise_for_status().json()
        assert [summary[name] for name in ("passed", "total", "pass_rate", "items")] == [
            0,
            0,
            0,
            [],
        ]
        assert (summary["run_id"], summary["verdict"]) == (None, None)
        assert client.get(f"{API_PREFIX}/runs").json()["runs"] == []
        assert not (project.path / ".golden").exists()
        if database_url := project.settings.get("db"):
            with psycopg.connect(database_url) as connection:
                assert connection.execute("select to_regclass('golden_runs')").fetchone() == (None,)
        seed_history(project)
        assert client.get(API_PREFIX).json()["run_id"] == "run-1"


def test_latest_run_excludes_partial_and_replayed_runs(project, target_server, judge_server):
    project.write_set(
        [*make_item_specs(4, domain="refunds"), make_item_spec(4, surface="internal")]
    )
    target_server.script = {"q1": "No idea.", "q2": make_json_reply({}, 500)}
    judge_server.script["q0"] = make_judge_reply(True, 0.9)
    full_run = project.run("--golden-run-id=full")
    project.run("-k", "q0")
    project.run("--golden-replay=full")
    with serve_dashboard(project) as client:
        latest_run = client.get(API_PREFIX).json()
        assert client.get(API_PREFIX, params={"target": "other"}).json()["total"] == 0
        assert client.get(f"{API_PREFIX}/runs?evidence=fixture").json()["count"] == 1
        assert client.get(f"{API_PREFIX}/runs/full").json()["items"][-1]["status"] == "skipped"
    run_fields = ["run_id", "run_at", "passed", "total", "pass_rate", "has_unverified", "verdict"]
    run_fields += ["evidence", "reasons"]
    assert {name: latest_run[name] for name in run_fields} == {
        name: full_run.report[name] for name in run_fields
    }
    item_fields = ("item_id", "domain", "question_preview", "score", "passed", "judge_status")
    assert [[result[name] for name in item_fields] for result in latest_run["items"]] == [
        ["q2", "refunds", "q2", 0, False, "error"],
        ["q1", "refunds", "q1", 0, False, "ok"],
        ["q0", "refunds", "q0", 0.9, True, "ok"],
        ["q3", "refunds", "q3", 1, True, "ok"],
    ]
    assert "HTTP 500" in latest_run["items"][0]["reason"]


def test_api_paginates_with_offset_and_limit(project):
    seed_history(project, run_count=5)
    with serve_dashboard(project) as client:
        for path in (f"{API_PREFIX}/runs", f"{API_PREFIX}/items/set/item-3"):
            page = client.get(path, params={"offset": 1, "limit": 2}).json()
            assert (page["count"], [run["run_id"] for run in page["runs"]]) == (
                5,
                ["run-3", "run-2"],
            )
            assert client.get(path, params={"offset": 10**30}).json()["runs"] == []
        page = client.get(f"{API_PREFIX}/runs/run-0?offset=8").json()
        assert (page["count"], page["total"], len(page["items"])) == (10, 10, 2)


def test_invalid_requests_return_client_errors(project):
    seed_history(project, run_count=5)
    with serve_dashboard(project) as client:
        for path in ("/runs/none", "/runs/run-0/items/a%00b", f"{API_PREFIX}/items/x", "/docs"):
            assert client.get(path).status_code == 404
        assert "limit" in client.get(f"{API_PREFIX}/runs?limit=101").json()["detail"]
        assert client.post(API_PREFIX).status_code == 405


def test_openapi_document_lists_all_endpoints(project):
    with serve_dashboard(project) as client:
        assert len(client.get("/api/openapi.json").json()["paths"]) == len(API_PATHS)


@pytest.mark.usefixtures("disabled_judge")
@pytest.mark.parametrize(
    ("tags", "expected_verdict"),
    [([], "ok"), (["required"], "regressed")],
    ids=["verified", "required"],
)
def test_accepted_run_verdict_matches_gate_command(project, target_server, tags, expected_verdict):
    project.write_set([*make_item_specs(9), make_item_spec(9, verified=True, tags=tags)])
    project.run()
    target_server.set_wrong_answers("q9")
    project.run("--golden-run-id=failing")
    with serve_dashboard(project) as client:
        assert client.get(API_PREFIX).json()["regressions"] == ["q9"]
        project.run_cli("accept", "failing", "--reason", "new policy")
        latest_run, listed_run = (
            client.get(API_PREFIX).json(),
            client.get(f"{API_PREFIX}/runs").json()["runs"][0],
        )
        assert (">regression<" in client.get("/runs/failing/items/shop/q9").text) == bool(tags)
    assert project.run_cli("gate", "failing", "--json").verdict == expected_verdict
    assert (latest_run["verdict"], listed_run["verdict"], listed_run["accepted"]) == (
        expected_verdict,
        expected_verdict,
        "new policy",
    )


@pytest.mark.usefixtures("database_backend")
@pytest.mark.parametrize(
    ("database_backend", "sql_statement"),
    [
        ("postgresql", "update golden_runs set decision = '{}' where run_id = 'run-1'"),
        ("sqlite", "update golden_seals set reason = 'x'"),
        ("sqlite", "update golden_results set reason = 'x' where item_id = 'item-0'"),
        ("postgresql", "delete from golden_results where item_id = 'item-1'"),
        ("sqlite", "delete from golden_attempts where item_id = 'item-0'"),
    ],
    indirect=["database_backend"],
    ids=[
        "postgresql-update-run",
        "sqlite-update-chain",
        "sqlite-update-result",
        "postgresql-delete-result",
        "sqlite-delete-attempt",
    ],
)
def test_database_tampering_is_detected_despite_cache(project, sql_statement):
    seed_history(project)
    with serve_dashboard(project) as client:
        assert client.get(API_PREFIX).json()["verdict"] == "ok"
        project.execute_sql(sql_statement)
        latest_run = client.get(API_PREFIX).json()
        assert (latest_run["verdict"], len(latest_run["warnings"])) == ("unable", 1)
        for path in set(PAGE_PATHS) - {"/runs"}:
            assert re.search("integrity.*goldeneval verify", client.get(path).text), path


def test_replaced_database_file_is_reopened(project):
    seed_history(project, run_count=3)
    with serve_dashboard(project) as client:
        assert client.get(API_PREFIX).json()["run_id"] == "run-2"
        shutil.rmtree(project.path / ".golden")
        seed_history(project, run_count=1)
        assert client.get(API_PREFIX).json()["run_id"] == "run-0"


def test_newer_unfinished_run_is_reported(project):
    seed_history(project)
    project.execute_sql("delete from golden_seals where run_id = 'run-1'")
    project.execute_sql(
        "update golden_runs set verdict = null, decision = null, feeds = 0 where seq = 2"
    )
    with serve_dashboard(project) as client:
        assert re.search('role="note".*>run-1</a>.*finished', client.get("/").text)
        assert client.get(f"{API_PREFIX}/runs/run-1").json()["verdict"] == "unable"
        assert ">unfinished<" in client.get("/runs").text


def test_dashboard_works_with_read_only_postgresql_role(project, postgresql_url):
    project.settings["db"], role = postgresql_url, f"reader_{uuid.uuid4().hex}"
    seed_history(project)
    ((schema,),) = project.execute_sql("select current_schema()")
    project.execute_sql(f"create role {role} login password 'a-db-secret'")
    project.execute_sql(f"grant usage on schema {schema} to {role}")
    project.execute_sql(f"grant select on all tables in schema {schema} to {role}")
    reader_url = sa.make_url(postgresql_url).set(username=role, password="a-db-secret")
    try:
        with DatabaseProxy(reader_url) as proxy, serve_dashboard(project, db=proxy.url) as client:
            assert {client.get(path).status_code for path in PAGE_PATHS + API_PATHS} == {200}
            assert project.run_cli("report", "--db", proxy.url).exit_status == 0
            proxy.drop_connections()
            for response in map(client.get, ("/", API_PREFIX)):
                assert (response.status_code, "a-db-secret" in response.text) == (503, False)
    finally:
        project.execute_sql(f"drop owned by {role}; drop role {role}")


def test_token_is_required_for_all_routes(project):
    seed_history(project)
    with serve_dashboard(project, token="open-sesame") as client:
        for path in [*PAGE_PATHS, *API_PATHS, "/api/openapi.json"]:
            response = client.get(path)
            assert (response.status_code, "run-1" in response.text) == (401, False)
        status_by_authorization = {
            b"Bearer open-sesame": 200,
            b"Bearer open": 401,
            b"Bearer \xff": 401,
        }
        assert {
            authorization: client.get(
                API_PREFIX, headers={"Authorization": authorization}
            ).status_code
            for authorization in status_by_authorization
        } == status_by_authorization
        assert client.post("/", content=b"token=" + b"x" * 10_000).status_code == 401
        login_response = client.post(f"{client.url}//runs?offset=1", data={"token": "open-sesame"})
        assert login_response.headers["location"] == "/runs?offset=1"
        ((cookie_name, cookie_value),) = client.cookies.items()
        assert ("open-sesame" in cookie_value, client.get(API_PREFIX).status_code) == (False, 200)
        client.cookies.clear()
        assert (
            client.get(API_PREFIX, headers={"Cookie": f"{cookie_name}=x{cookie_value}"}).status_code
            == 401
        )


def test_loopback_server_rejects_non_loopback_host_header(project):
    status_by_host = {
        "localhost:80": 200,
        "[::1]:8377": 200,
        "127.0.0.1.invalid": 400,
        "a@localhost": 400,
    }
    with serve_dashboard(project) as client:
        assert {
            host: client.get(API_PREFIX, headers={"Host": host}).status_code
            for host in status_by_host
        } == status_by_host


def test_startup_errors_report_cause(project, monkeypatch):
    def get_startup_error(*arguments):
        result = project.run_cli("serve", *arguments)
        assert result.exit_status == 4
        return result.output

    monkeypatch.setenv("GOLDEN_DASHBOARD_TOKEN", " ")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port_option = f"--port={listener.getsockname()[1]}"
        assert "GOLDEN_DASHBOARD_TOKEN" in get_startup_error("--host=0.0.0.0", port_option)
        assert "already in use" in get_startup_error(port_option)
    project.write("broken.db", "This is no database.")
    database_error = get_startup_error("--port=0", "--db=sqlite:///broken.db")
    assert re.search("broken.db.*not a database", database_error)
    monkeypatch.setitem(sys.modules, "fastapi", None)
    assert "pip install '.[dashboard]'" in get_startup_error()
