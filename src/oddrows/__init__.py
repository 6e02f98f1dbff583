"""Find the rows of a table that do not belong, and say why."""
