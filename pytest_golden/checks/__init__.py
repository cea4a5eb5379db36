"""Check types: one module for each family of `expected` keys."""
