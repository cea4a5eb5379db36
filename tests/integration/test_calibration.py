"""`goldeneval calibrate`: agreement of the judge and the phrase checks with labels."""

import csv
import json
import re

import pytest

from tests.support.calibration import LABELS_HEADER, build_labels_csv, run_calibrate
from tests.support.project import make_item_spec
from tests.support.servers import find_unused_port, make_completion_reply, make_judge_reply
from tests.support.set_files import PUBLIC_DATA_DIRECTORY

NQ301_DIRECTORY = PUBLIC_DATA_DIRECTORY / "nq301"


def get_estimate_values(estimates):
    names = ("agreement", "kappa", "wrong_passed", "right_failed")
    return [estimates[name]["value"] for name in names]


def test_reports_agreement_for_judge_and_phrase_checks(project, judge_server):
    report = run_calibrate(project, build_labels_csv(), "--json").report
    assert get_estimate_values(report["judge"]) == [0.7, 0.4, 0.4, 0.2]
    assert get_estimate_values(report["phrases"]) == [1, 1, 0, 0]
    assert report["phrases"]["kappa"]["low"] < 0.8, "10 samples must give a wide interval"
    assert [
        (disagreement["line"], disagreement["right"]) for disagreement in report["disagreements"]
    ] == [
        (7, False),
        (8, False),
        (6, True),
    ]
    assert len({call.headers["Idempotency-Key"] for call in judge_server.calls}) == 10


@pytest.mark.parametrize(
    ("min_kappa", "expected_status"), [("0.4", 0), ("0.41", 1)], ids=["at-minimum", "below-minimum"]
)
def test_min_kappa_determines_exit_status(project, min_kappa, expected_status):
    result = run_calibrate(project, build_labels_csv(), "--min-kappa", min_kappa)
    assert (result.exit_status, "kappa 0.400" in result.output.splitlines()[-1]) == (
        expected_status,
        True,
    )


def test_judge_errors_do_not_raise_gated_kappa(project, judge_server):
    judge_server.script = dict.fromkeys(["q4", "q5", "q6"], make_completion_reply("Looks fine."))
    result = run_calibrate(project, build_labels_csv(), "--min-kappa=0.5", "--json")
    report = result.report
    assert (report["judge"]["answers"], report["judge"]["kappa"]["value"]) == (7, 1)
    assert [error["line"] for error in report["errors"]] == [6, 7, 8]
    assert (result.exit_status, report["gated_kappa"]) == (1, 0.4)


def test_unreachable_judge_gives_unable_result(project):
    unreachable_url = f"http://127.0.0.1:{find_unused_port()}"
    result = run_calibrate(project, build_labels_csv(20), "--judge", unreachable_url)
    assert (result.exit_status, "26 errors" in result.output, "unable" in result.output) == (
        1,
        True,
        True,
    )


def test_best_threshold_reproduces_kappa_when_configured(project, judge_server):
    judge_server.script = {
        "q0": make_judge_reply(True, 0.9),
        "q5": make_judge_reply(True, 0.8),
        "q6": make_judge_reply(True, 0.75),
    }
    # A verdict with passed=False fails at every threshold.
    judge_server.script["q4"] = make_judge_reply(False, 0.95)
    best_threshold = run_calibrate(project, build_labels_csv(), "--json").report["best_threshold"]
    assert best_threshold == {"threshold": 0.9, "kappa": 0.8, "wrong_passed": 0}
    project.settings["judge"]["threshold"] = 0.9
    result = run_calibrate(project, build_labels_csv(), "--min-kappa=0.8")
    assert (result.exit_status, "judge.threshold" in result.output) == (0, False)
    assert re.search(r"threshold\W+0\.9\b", result.output)


def test_calibration_respects_judge_concurrency_limit(project, judge_server):
    judge_server.delay, project.settings["judge"]["concurrency"] = 0.03, 3
    run_calibrate(project, build_labels_csv())
    assert judge_server.peak_concurrency == 3


def test_row_with_item_id_sends_same_judge_request_as_run(project, judge_server):
    project.write_set([make_item_spec(0, expected={"must_include": "Oslo"})])
    labels_by_answer = {"right: Oslo": True, "right: Rome": False, "not Oslo": False, "": False}
    rows = [
        {"ID": "q0", "Answer": answer, "ok": label} for answer, label in labels_by_answer.items()
    ]
    text = "\n".join(map(json.dumps, [*rows, {"id": "q0", "answer": "later"}]))
    options = ["--set=golden", "--map=label=OK", "--json"]
    report = run_calibrate(project, text, *options, file_name="labels.jsonl").report
    false_positive_counts = [
        report[grader]["counts"]["wrong_but_passed"] for grader in ("judge", "phrases", "together")
    ]
    assert (false_positive_counts, report["unlabelled"]) == ([1, 1, 0], [5])
    calibration_bodies = [call.body for call in judge_server.calls]
    project.write("a.answers.jsonl", '{"id": "q0", "answer": "right: Rome"}')
    project.run("--golden-replay=a.answers.jsonl")
    assert judge_server.calls[4].body in calibration_bodies


def test_only_phrase_checks_are_measured_without_judge(project, judge_server):
    report = run_calibrate(project, build_labels_csv(), "--judge=none", "--json").report
    assert (report["judge"], report["phrases"]["answers"], judge_server.calls) == (None, 10, [])


def test_min_kappa_without_judge_is_usage_error(project):
    assert (
        run_calibrate(project, build_labels_csv(), "--judge=none", "--min-kappa=0").exit_status == 4
    )


@pytest.mark.parametrize(
    ("labels_text", "options", "error_pattern"),
    [
        (build_labels_csv() + "q,a,r,maybe", [], "labels.csv:12: .*label.*'maybe'"),
        (build_labels_csv() + "q,a,,yes", [], "labels.csv:12: .*reference.*missing"),
        (build_labels_csv() + ",a,r,yes", [], "labels.csv:12: .*question.*missing"),
        (build_labels_csv().replace("label", "grade"), [], "--map label=COLUMN"),
        (build_labels_csv(), ["--map=lable=x"], "--map.*'lable'.*'label'"),
        (build_labels_csv(), ["--references=nowhere.csv"], "nowhere.csv: .*No such file"),
        (build_labels_csv(3, 0, 0, 0), [], r"labels.csv: .*\bwrong\b"),
        ("", [], r"labels.csv: .*\bright\b"),
        (LABELS_HEADER + "q,a,r,5\n" * 30, [], r"\b20 errors"),
        ("id,answer,label\nq9,a,yes", ["--set=golden"], "labels.csv:2: .*id 'q9'"),
        ("id,answer,label\nq0,a,yes", ["--set=golden"], "labels.csv:2: .*q0.*passages"),
    ],
    ids=[
        "invalid-label",
        "missing-reference",
        "missing-question",
        "missing-label-column",
        "unknown-map-key",
        "unreadable-references",
        "no-negative-labels",
        "empty-file",
        "truncated-error-list",
        "unknown-item-id",
        "missing-passages",
    ],
)
def test_invalid_labels_are_rejected_before_judge_requests(
    project, judge_server, labels_text, options, error_pattern
):
    project.write_set([make_item_spec(0, expected={"grounded": True})])
    result = run_calibrate(project, labels_text, *options)
    assert (result.exit_status, judge_server.calls) == (4, [])
    assert re.search(error_pattern, result.output), result.output


@pytest.mark.skipif(not NQ301_DIRECTORY.exists(), reason="the NQ301 data set is not available")
def test_stored_gpt_4_verdicts_agree_with_nq301_labels(project, judge_server):
    with (NQ301_DIRECTORY / "NQ301_gpt-4.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))

    def build_lookup_key(question, answer):
        """Strip double quotes, which `csv` drops inconsistently from these files."""
        return question.strip(), answer.replace('"', "").strip()

    stored_verdicts = {
        build_lookup_key(row["Question"], row["Model answer"]): row["Acceptable?"] for row in rows
    }

    def replay_verdict(call):
        judge_input = json.loads(call.body["messages"][-1]["content"])
        stored_verdict = stored_verdicts.get(
            build_lookup_key(judge_input["question"], judge_input["answer"])
        )
        return (
            make_judge_reply(stored_verdict == "Yes")
            if stored_verdict
            else make_completion_reply("")
        )

    judge_server.build_reply = replay_verdict
    report = project.run_cli(
        "calibrate",
        str(NQ301_DIRECTORY / "NQ301_human.tsv"),
        f"--references={NQ301_DIRECTORY / 'NQ301_text-davinci-003_zeroshot.jsonl'}",
        *("--map=answer=Model answer", "--map=label=Acceptable?", "--map=reference=answer"),
        "--json",
    ).report
    # Three errors: two stored verdicts are empty and one is missing.
    assert (report["answers"], len(report["errors"])) == (1490, 3)
    assert get_estimate_values(report["judge"])[:2] == [
        pytest.approx(0.848, abs=1e-3),
        pytest.approx(0.7, abs=5e-3),
    ]
