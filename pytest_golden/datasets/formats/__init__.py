"""Converters for the file formats of other tools."""
