"""Checks on categories, codes and identifiers."""
