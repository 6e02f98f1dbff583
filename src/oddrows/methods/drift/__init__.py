"""Whether new rows differ from earlier ones by more than chance and ordinary drift."""
