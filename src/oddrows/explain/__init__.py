"""Results, causes, similar rows and sentences."""
