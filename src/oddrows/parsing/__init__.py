"""One parser for each kind of cell."""
