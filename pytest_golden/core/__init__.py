"""Utilities with no knowledge of items or runs."""
