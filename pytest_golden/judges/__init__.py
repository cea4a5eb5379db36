"""Judges, which grade the meaning of an answer."""
