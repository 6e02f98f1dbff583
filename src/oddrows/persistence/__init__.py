"""Saving a fitted detector to a model file, and reading it back."""
