"""Collection of items as tests, and their selection with pytest options."""

import pytest
import yaml

from pytest_golden.models.runs import FindingCode
from pytest_golden.reports.notices import NoticeCode
from tests.support.project import make_item_spec, make_item_specs


def test_tags_select_items_without_acting_as_builtin_markers(project, target_server):
    project.write_set(
        [
            make_item_spec(0, tags=["smoke", "skip"]),
            make_item_spec(1, tags=["category:tax", "xfail"]),
            make_item_spec(2),
        ]
    )
    strict_options = ("--strict-markers", "-W", "error")
    for expression, expected_questions in {
        "smoke": ["q0"],
        "category:tax or skip": ["q0", "q1"],
        "golden and not (smoke)": ["q1", "q2"],
    }.items():
        target_server.calls.clear()
        assert project.run("-m", expression, *strict_options).exit_status == 0
        assert sorted(target_server.questions) == expected_questions


def test_non_ascii_item_ids_are_not_escaped(project, target_server):
    project.write_set([make_item_spec(0, id="환불-기간"), make_item_spec(1)])
    assert "test_golden[환불-기간] PASSED" in project.run("-v", "-k", "환불").output
    assert target_server.questions == ["q0"]


def test_node_id_selects_single_item(project, target_server):
    project.write_set(make_item_specs(3))
    assert project.run("golden/shop.yaml::test_golden[q1]").report["partial"]
    assert target_server.questions == ["q1"]


def test_duplicate_item_id_is_prefixed_with_set_name(project):
    project.write_set(make_item_specs(2), name="a")
    project.write_set(make_item_specs(1), name="b")
    test_names = [case.get("name") for case in project.run().junit.iter("testcase")]
    assert test_names == [
        "test_golden[a/q0]",
        "test_golden[q1]",
        "test_golden[b/q0]",
        "golden-gate",
    ]


def test_golden_set_option_without_paths_collects_only_items(project):
    project.write_set(make_item_specs(1))
    project.write("test_root.py", "def test_fails(): assert 0")
    project.write("golden/test_sibling.py", "def test_fails(): assert 0")
    assert project.run().exit_status == 0


def test_sets_in_norecursedirs_directories_are_collected(project):
    project.write_set(make_item_specs(1), name="build/inner")
    assert project.run().report["total"] == 1


def test_golden_sets_ini_key_adds_items_to_regular_runs(project, target_server):
    project.pytester.makeini("[pytest]\ngolden_sets = golden\ntestpaths = tests")
    project.write_set(make_item_specs(2))
    project.write("tests/test_unit.py", "def test_unit(): assert True")
    assert "3 passed" in project.run(sets=None).output
    project.settings["targets"] = {}
    for selection in (["-k", "unit"], ["tests/test_unit.py::test_unit"]):
        run = project.run(*selection, sets=None)
        assert (run.exit_status, run.report) == (0, None)


def test_set_outside_rootdir_uses_root_fixtures(project, tmp_path_factory):
    external_set_path = tmp_path_factory.mktemp("external") / "external.yaml"
    external_set_path.write_text(yaml.safe_dump(make_item_specs(1)))
    project.settings["targets"] = {}
    project.write(
        "conftest.py",
        "import pytest\n@pytest.fixture(scope='session')\n"
        "def golden_target(): return lambda q: 'right'",
    )
    run = project.run(sets=external_set_path)
    assert (run.exit_status, run.get_junit_case("q0").get("classname")) == (0, "external.yaml")


def test_items_for_other_surfaces_are_skipped_without_blocking(project, target_server):
    project.write_set([make_item_spec(0), make_item_spec(1, surface="internal", tags=["required"])])
    run = project.run()
    assert (run.exit_status, run.report["skipped"], run.report["total"]) == (0, 1, 1)
    assert "internal surface" in run.get_junit_case("q1").find("skipped").get("message")
    assert target_server.questions == ["q0"]


def test_judge_none_skips_judge_only_items(project, judge_server):
    project.write_set([make_item_spec(0), make_item_spec(1, expected={"rubric": "Is polite."})])
    run = project.run("--golden-judge=none")
    assert (run.exit_status, run.get_item("q1")["status"], judge_server.calls) == (0, "skipped", [])
    for text in (
        run.output,
        run.get_junit_case("golden-gate").findtext("system-out"),
        *run.report["notices"][:1],
    ):
        assert run.get_notice(NoticeCode.NOT_JUDGED) in text


def test_item_skipped_by_conftest_sends_no_request(project, target_server):
    project.write_set([make_item_spec(0), make_item_spec(1, tags=["required"])])
    project.write(
        "conftest.py",
        "import pytest\ndef pytest_collection_modifyitems(items):\n"
        "    items[1].add_marker(pytest.mark.skip(reason='not today'))",
    )
    run = project.run()
    assert target_server.questions == ["q0"]
    assert run.verdict == "regressed"
    assert (run.finding_codes, run.reason_subjects) == ([FindingCode.REQUIRED_ITEM_SKIPPED], ["q1"])


@pytest.mark.parametrize("option", ["--setup-only", "--setup-plan"])
def test_setup_only_options_send_no_requests_and_write_no_history(project, target_server, option):
    project.write_set(make_item_specs(2))
    assert (project.run(option).exit_status, target_server.calls) == (0, [])
    assert not (project.path / ".golden").exists()


def test_last_failed_run_is_partial_and_not_baseline_eligible(project, target_server):
    project.write_set(make_item_specs(10))
    target_server.set_wrong_answers("q4")
    project.run()
    target_server.set_wrong_answers()
    assert project.run("--lf").report["total"] == 1
    assert project.execute_sql("select partial, feeds from golden_runs order by seq") == [
        (0, 1),
        (1, 0),
    ]
