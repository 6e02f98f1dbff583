"""Other libraries' forests: fitting them, and reading them as plain arrays."""
