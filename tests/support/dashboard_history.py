"""Synthetic run history for the dashboard tests."""

from benchmarks.seeding import seed_database, write_set


def seed_history(project, run_count=2):
    """Store `run_count` runs of a 10-item set, with the IDs `run-0`, `run-1` and so on."""
    project.settings["project"] = "shop"
    database_url = project.settings.get("db") or project.path / ".golden/history.db"
    seed_database(database_url, write_set(project.path / "set.yaml", 10), run_count, "shop")
