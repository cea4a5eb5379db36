"""Readers that turn files into values with line numbers."""
