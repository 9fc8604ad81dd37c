"""How many honest changes the checks refuse. Nobody wrote these changes for this purpose."""
