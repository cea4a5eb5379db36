"""The read-only web pages and JSON API. They require the `dashboard` extra."""
