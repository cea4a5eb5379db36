"""Loading, importing and exporting golden sets."""
