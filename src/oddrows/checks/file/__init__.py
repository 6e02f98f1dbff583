"""Checks of a whole file against the table that a model was fitted on, its history."""
