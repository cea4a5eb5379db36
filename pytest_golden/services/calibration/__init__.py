"""`goldeneval calibrate`."""
