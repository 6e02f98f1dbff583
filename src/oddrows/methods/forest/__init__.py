"""Forests: their leaves, the proximities between rows, and the scores that come from those."""
