"""From a command to a reading."""
