"""Slow, obvious versions of each formula: the oracles for the fast ones."""
