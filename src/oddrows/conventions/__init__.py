"""Facts about how people record values: units, and stand-ins for a missing value."""
