"""Git plumbing, and making the project runnable outside its checkout."""
