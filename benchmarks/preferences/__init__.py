"""How well standing preferences are told from other prompts."""
