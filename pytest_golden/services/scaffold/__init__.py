"""`goldeneval init`."""
