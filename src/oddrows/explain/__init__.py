"""Findings, causes, similar rows and sentences."""
