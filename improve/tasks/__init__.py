"""Work with acceptance criteria: single tasks, and plans of them."""
