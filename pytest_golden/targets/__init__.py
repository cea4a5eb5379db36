"""Targets, which turn a request into an answer."""
