"""A module for each way in which a file can differ from its history enough to fail."""
