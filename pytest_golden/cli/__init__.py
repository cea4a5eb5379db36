"""The `goldeneval` command line."""
