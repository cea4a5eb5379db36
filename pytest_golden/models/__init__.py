"""Data classes and field validation for items, answers, results and runs."""
