"""The history database, baseline files and run directories."""
