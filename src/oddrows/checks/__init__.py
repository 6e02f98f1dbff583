"""Checks on single cells as they were typed, where a detector reads only numbers."""
