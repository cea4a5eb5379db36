"""Report formats and terminal output."""
