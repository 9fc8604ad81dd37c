"""What a worker is told. Every part has a bound, so a long run's prompts stop growing."""
