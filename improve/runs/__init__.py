"""A run from start to end: its loop, its attempts and what is kept of them."""
