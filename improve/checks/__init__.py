"""Built-in inspections of an attempt's diff."""
