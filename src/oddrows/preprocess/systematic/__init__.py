"""Systematic errors: sentinels, and values in another unit."""
