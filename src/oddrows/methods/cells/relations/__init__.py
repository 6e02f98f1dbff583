"""Sums, products and orders that nearly every row of a table keeps."""
