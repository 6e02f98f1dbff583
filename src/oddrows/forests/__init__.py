"""Other libraries' fitted forests, read as plain arrays."""
