"""Tests of everything that the released commit c2ccc5c stores or prints for programs."""
