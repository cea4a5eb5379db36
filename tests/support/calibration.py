"""Label files for `goldeneval calibrate`, and a wrapper that runs the command."""

LABELS_HEADER = "question,answer,reference,label\n"


def build_labels_csv(right_passed=4, right_failed=1, wrong_passed=2, wrong_failed=3):
    """Return a labels CSV with the specified confusion matrix.

    The mock judge passes an answer if it contains `right`.
    """
    row_templates = ["right: Oslo,Oslo,yes", "Oslo,Oslo,yes", "right: Rome,Oslo,no", "Rome,Oslo,no"]
    counts = (right_passed, right_failed, wrong_passed, wrong_failed)
    rows = [
        row for row, row_count in zip(row_templates, counts, strict=True) for _ in range(row_count)
    ]
    return LABELS_HEADER + "".join(f"q{number},{row}\n" for number, row in enumerate(rows))


def run_calibrate(project, labels_text, *arguments, file_name="labels.csv"):
    project.write(file_name, labels_text)
    return project.run_cli("calibrate", file_name, *arguments)
