"""How well improve tells tests that check behaviour from tests that only run code."""
