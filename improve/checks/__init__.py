"""Built-in inspections of an attempt's diff: a module per check, with a function `check(diff)`."""
