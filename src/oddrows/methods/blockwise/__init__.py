"""Statistics of rows that a fit sees only through totals over blocks."""
