"""What a project declares about itself: its commands, scripts, tests, runtimes and instructions."""
