"""Facts about how people record values: names, units, and stand-ins for a missing value."""
