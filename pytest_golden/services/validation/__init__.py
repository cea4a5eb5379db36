"""`goldeneval validate`."""
