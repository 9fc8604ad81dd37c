"""Git plumbing. It reads the user's repository, adds objects and moves our own refs."""
