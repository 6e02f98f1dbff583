"""Loops behind the cell model."""
