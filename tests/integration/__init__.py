"""Tests that drive the installed product."""
