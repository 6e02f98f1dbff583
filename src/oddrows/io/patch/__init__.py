"""Copying a file with a few cells replaced, and all else as it was."""
