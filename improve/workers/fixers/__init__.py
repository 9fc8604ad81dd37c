"""Workers that need no model. Each works through a finite list."""
