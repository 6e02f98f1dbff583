"""What needs the cells themselves, or the whole file."""
