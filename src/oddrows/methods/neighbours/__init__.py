"""One exact neighbour search, and the scores that are built on it."""
