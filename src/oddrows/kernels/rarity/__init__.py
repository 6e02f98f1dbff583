"""The loops behind the measures of a rare row."""
