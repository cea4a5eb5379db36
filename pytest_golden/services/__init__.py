"""Use cases behind the CLI and the dashboard."""
