"""`improve mcp`: the loop as tools for an agent."""
